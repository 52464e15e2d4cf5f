{
 "name": "reorder",
 "inputs": {
  "requisition": {
   "type": "string"
  },
  "part": {
   "type": "string"
  },
  "quantity": {
   "type": "integer"
  },
  "warehouse": {
   "type": "string"
  }
 },
 "key": "{{ requisition }}",
 "credentials": [
  "supplier"
 ],
 "sites": {
  "http://portal.test:46589": {
   "access": "write"
  }
 },
 "steps": [
  {
   "sign_in": "supplier"
  },
  {
   "goto": "/parts/{{ part }}"
  },
  {
   "fill": {
    "label": "Quantity"
   },
   "with": "{{ quantity }}"
  },
  {
   "select": {
    "label": "Warehouse"
   },
   "with": "{{ warehouse }}"
  },
  {
   "fill": {
    "label": "Requisition"
   },
   "with": "{{ requisition }}"
  },
  {
   "click": {
    "button": "Place order"
   }
  },
  {
   "read": {
    "beside": "Order number"
   },
   "as": "order_id"
  }
 ],
 "browser": {
  "viewport": "480x320"
 }
}
