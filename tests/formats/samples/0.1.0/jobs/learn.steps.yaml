# A routine that `cordon run` follows with no model. Read it, edit it, keep it in git.
format: 1
job: 79b7c549a67f2989  # The task that it was learned from.
steps:
  - sign_in: supplier
  - click: {link: "{{ part }}"}
    row: {Number: "{{ part }}"}
  - fill: {label: Quantity}
    with: "{{ quantity }}"
  - select: {label: Warehouse}
    with: "{{ warehouse }}"
  - fill: {label: Requisition}
    with: "{{ requisition }}"
  - click: {button: Place order}
    sends: POST /orders
