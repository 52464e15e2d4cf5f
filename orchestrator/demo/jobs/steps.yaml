steps:
  - sign_in: supplier
  - fill: {textbox: Part}
    with: "{{ part }}"
  - click: {button: Search}
  - click: {link: "{{ part }}"}
  - read: {beside: Lead time}
    as: lead_time_days
    match: '(\d+) working days'

  - click: {link: Maker's datasheet}     # it is on maker.test, so this is blocked
    optional: true
  - goto: /parts/{{ part }}

  - fill: {label: Quantity}
    with: "{{ quantity }}"
  - select: {label: Warehouse}
    with: "{{ warehouse }}"
  - click: {button: Place order}         # held until it is approved
  - read: {beside: Order number}
    as: order_id
