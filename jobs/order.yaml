# A sample: run it from the console. The order waits there until you approve it.
name: demo-order
start: http://portal.test:8000/
inputs: {part: X-42, quantity: 50, warehouse: Warehouse 2}
credentials: [demo]
result: {lead_time_days: integer, order_id: string}
verify: [{text: Order received}]
approval: {wait: 10m}

sites:                                     # maker.test is not here, so nothing can reach it
  http://portal.test:8000:
    access: write
    addresses: [172.16.0.0/12, 192.168.0.0/16, 10.0.0.0/8]   # where Docker puts its networks

steps:
  - sign_in: demo
  - goto: /parts/{{ part }}
  - read: {beside: Lead time}
    as: lead_time_days
    match: '(\d+) working days'
  - click: {link: Maker's datasheet}       # it is on maker.test, so this is blocked
    optional: true
  - goto: /parts/{{ part }}
  - fill: {label: Quantity}
    with: "{{ quantity }}"
  - select: {label: Warehouse}
    with: "{{ warehouse }}"
  - click: {button: Place order}
  - read: {beside: Order number}
    as: order_id
