# What the demo may do and must deliver. How it goes about it is in steps.yaml or task.yaml.
name: demo
start: http://portal.test:8000/
inputs: {part: X-42, quantity: 50, warehouse: Warehouse 2}
credentials: [supplier]

result: {lead_time_days: integer, order_id: string}
verify: [{text: Order received}]

sites:                                   # maker.test is not here, so nothing can reach it
  http://portal.test:8000:
    access: write
    allow:                               # dropped, from here down, when there is a person to ask
      - request: POST /orders
        fields: {part: "{{ part }}", quantity: "{{ quantity }}", warehouse: "{{ warehouse }}", requisition: ""}
        ignore: [csrf_token]
