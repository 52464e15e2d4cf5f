{
 "name": "daily",
 "sites": {
  "http://portal.test:46589": "read"
 },
 "steps": [
  {
   "goto": "/"
  }
 ],
 "schedule": {
  "cron": "30 6 * * *",
  "timezone": "Europe/Berlin"
 },
 "browser": {
  "viewport": "480x320"
 }
}
