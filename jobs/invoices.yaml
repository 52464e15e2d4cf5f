# A sample: every weekday morning it saves the open invoices in the folder `invoices`, beside this file.
name: demo-invoices
schedule: "30 6 * * 1-5"
start: http://portal.test:8000/
credentials: [demo]
downloads: {types: [pdf], to: invoices}

sites:
  http://portal.test:8000:
    access: read
    addresses: [172.16.0.0/12, 192.168.0.0/16, 10.0.0.0/8]   # where Docker puts its networks

steps:
  - sign_in: demo
  - goto: /invoices
  - pages: {link: Next}
    do:
      - each: {table: Invoices}
        where: {Status: Open}
        do:
          - download: {link: PDF}
