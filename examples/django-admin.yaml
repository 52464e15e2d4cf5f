# Corrects one part's stock in Django's admin.
#   cordon vault set inventory --url https://inventory.example.com/admin/login/ --username bea --password-stdin
#   cordon run django-admin.yaml --input part=P-0042 --input quantity=75
name: correct-stock
inputs: {part: {type: string}, quantity: {type: integer}}
credentials: [inventory]
start: https://inventory.example.com/admin/

sites:
  https://inventory.example.com:
    access: write
    allow:
      - request: POST /admin/inventory/part/*/change/
        fields: {number: "{{ part }}", quantity: {equals: "{{ quantity }}", max: 1000}}
        # The form sends the rest of the record back. List a field above to pin its value.
        ignore: [csrfmiddlewaretoken, _changelist_filters, _save,
                 name, category, supplier, price, active, restock_date, notes, datasheet]

steps:
  - sign_in: inventory
  - goto: /admin/inventory/part/
  - fill: {css: "#searchbar"}
    with: "{{ part }}"
  - click: {button: Search}
  - read: {css: td.field-quantity}
    as: quantity_before
  - click: {link: "{{ part }}"}
  - fill: {spinbutton: Quantity}
    with: "{{ quantity }}"
  - click: {button: Save}

result: {quantity_before: integer}
verify: [{text: was changed successfully}]
