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
   "access": "write",
   "allow": [
    {
     "request": "POST /orders",
     "fields": {
      "requisition": "{{ requisition }}",
      "part": "{{ part }}",
      "quantity": "{{ quantity }}",
      "warehouse": "{{ warehouse }}"
     },
     "ignore": [
      "csrf_token"
     ]
    }
   ]
  }
 },
 "task": "Order {{ quantity }} of {{ part }} to {{ warehouse }} for {{ requisition }}.",
 "browser": {
  "viewport": "480x320"
 }
}
