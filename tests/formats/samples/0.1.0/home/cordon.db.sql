BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE approvals (
	id TEXT NOT NULL, 
	item TEXT NOT NULL, 
	job_file TEXT NOT NULL, 
	state TEXT NOT NULL, 
	method TEXT NOT NULL, 
	url TEXT NOT NULL, 
	target TEXT NOT NULL, 
	fields JSON NOT NULL, 
	notes JSON NOT NULL, 
	valid DOUBLE NOT NULL, 
	asked_at DATETIME NOT NULL, 
	decided_by TEXT, 
	expires_at DATETIME, 
	used_by TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "approvals" VALUES('20270102-131911-ed5e7545','ad744b5e108c1458132434d610c8b77bd4d379b983bce5f6d9b830aa6a4b28a7','12033ca76864f11bcd6df96fb4dd050d4f3f4de840a1f18f68028df18921ff2e','waiting','POST','http://portal.test:46589/orders','b7a4792fb0c5e1be2c165b30d4ffaf9d16b970acd9bb672cb75fda816c41ace4','[{"name": "part", "value": "X-42", "name_digest": "37a680133bd09342f934afb8dd2c7d9e1b624da5f35e3a38adb103e37c055ed1", "value_digest": "a97b137e3f85c729a479b8366536518765b16bad40e7b55077410f45232697e4", "label": "", "may_differ": false}, {"name": "quantity", "value": "5", "name_digest": "1a7b308d8df661bad4338cb6acfa57891ac9d97b434d315b993214248ca3ddb2", "value_digest": "6f7df269fd1293e8724c1d38cdd2c79219a93f3fb812508ef148a4f56e488a26", "label": "", "may_differ": false}, {"name": "warehouse", "value": "Warehouse 2", "name_digest": "ae1fd358c7612a02fdc6d923fd40308ebefb0e954c7ddb6f9a8bcdd1f3b00c3b", "value_digest": "0ea9aa8c211251d5255ad4e129e80537d05d2bc18d5aa78c7fb8847b1b176d2d", "label": "", "may_differ": false}, {"name": "requisition", "value": "R-2", "name_digest": "e18ccb8415932de12df9ea563fb47065abe53701ba93b1ce069e1004e8378197", "value_digest": "299364f80f4ede8134cac35a979a1cd39826d83d816924beeaafe9e3e2db64ca", "label": "", "may_differ": false}, {"name": "csrf_token", "value": "[masked]", "name_digest": "2c2624cd063f3e459df54dde77edddbcd8ef83f4cab7630dbd68330fe6dfcbfe", "value_digest": "4bd620f274ca2119a517a559fb22366475cd0285000030e28ee9afd6c39e9947", "label": "", "may_differ": true}]','[]',86400.0,'2027-01-02 13:19:13.480315',NULL,NULL,NULL);
CREATE TABLE batches (
	id TEXT NOT NULL, 
	files TEXT NOT NULL, 
	since DATETIME NOT NULL, 
	max_cost DOUBLE, 
	spent DOUBLE NOT NULL, 
	dearest DOUBLE NOT NULL, 
	stop_status TEXT, 
	stop_reason TEXT, 
	PRIMARY KEY (id)
);
CREATE TABLE job_files (
	digest TEXT NOT NULL, 
	path TEXT NOT NULL, 
	source TEXT NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "job_files" VALUES('12033ca76864f11bcd6df96fb4dd050d4f3f4de840a1f18f68028df18921ff2e','/tmp/cordon-sample/jobs/ask.yaml','{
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
');
INSERT INTO "job_files" VALUES('9af9d4eda6aaf5c07c1f7f1c18f005d6469208a502a4264724aac10b51056a6a','/tmp/cordon-sample/jobs/daily.yaml','{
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
');
CREATE TABLE marks (
	scope TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	PRIMARY KEY (scope, subject, kind)
);
CREATE TABLE runs (
	id TEXT NOT NULL, 
	job TEXT NOT NULL, 
	item TEXT NOT NULL, 
	"key" TEXT, 
	inputs JSON NOT NULL, 
	dry_run BOOLEAN NOT NULL, 
	status TEXT, 
	reason TEXT, 
	started_at DATETIME NOT NULL, 
	ended_at DATETIME, 
	cost DOUBLE NOT NULL, 
	run_dir TEXT NOT NULL, 
	host TEXT NOT NULL, 
	pid INTEGER NOT NULL, 
	refused_for TEXT, 
	resolution TEXT, 
	resolved_by TEXT, 
	resolved_at DATETIME, 
	may_block BOOLEAN NOT NULL, 
	claim TEXT, 
	work TEXT, 
	cancelled_by TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('20270102-131911-ed5e7545','reorder','ad744b5e108c1458132434d610c8b77bd4d379b983bce5f6d9b830aa6a4b28a7','R-2','{"requisition": "R-2", "part": "X-42", "quantity": 5, "warehouse": "Warehouse 2"}',0,'needs_human','POST http://portal.test:46589/orders was not sent: it needs a person''s approval or an `allow` rule, and there is nobody to ask; if it only reads, add `reads: [POST /orders]`. `cordon approvals` can still approve it.','2027-01-02 13:19:12.066053','2027-01-02 13:19:13.499993',0.0,'/tmp/cordon-sample/home/runs/20270102-131911-ed5e7545','sample-host',26586,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES('20270102-131915-1d78e59d','reorder','8fbaf5ad5258f9ed3453bf4f7b4480ce9542c14be59dc710f2fcfcdd0c96c281','R-1','{"requisition": "R-1", "part": "X-42", "quantity": 5, "warehouse": "Warehouse 2"}',0,'succeeded',NULL,'2027-01-02 13:19:15.664560','2027-01-02 13:19:17.555385',0.0650328,'/tmp/cordon-sample/home/runs/20270102-131915-1d78e59d','sample-host',26586,NULL,NULL,NULL,NULL,1,'8fbaf5ad5258f9ed3453bf4f7b4480ce9542c14be59dc710f2fcfcdd0c96c281',NULL,NULL);
CREATE TABLE schedules (
	path TEXT NOT NULL, 
	job TEXT, 
	cron TEXT, 
	timezone TEXT, 
	queued_until DATETIME, 
	problem TEXT, 
	PRIMARY KEY (path)
);
INSERT INTO "schedules" VALUES('/tmp/cordon-sample/jobs/daily.yaml','daily','30 6 * * *','Europe/Berlin','2026-01-02 05:30:00.000000',NULL);
CREATE TABLE seats (
	work TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	worker TEXT NOT NULL, 
	reserved DOUBLE NOT NULL, 
	PRIMARY KEY (work, subject)
);
CREATE TABLE workers (
	id TEXT NOT NULL, 
	home TEXT NOT NULL, 
	seen_at DATETIME, 
	PRIMARY KEY (id)
);
CREATE TABLE writes (
	run_id TEXT NOT NULL, 
	request_id TEXT NOT NULL, 
	method TEXT NOT NULL, 
	url TEXT NOT NULL, 
	fields JSON NOT NULL, 
	fingerprint TEXT, 
	state TEXT NOT NULL, 
	approver TEXT, 
	status INTEGER, 
	reason TEXT, 
	created_at DATETIME NOT NULL, 
	updated_at DATETIME NOT NULL, 
	PRIMARY KEY (run_id, request_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "writes" VALUES('20270102-131911-ed5e7545','163c2a31-bdbb-4ea7-9942-610d6fae6aa2','POST','http://portal.test:46589/orders','[["part", "X-42"], ["quantity", "5"], ["warehouse", "Warehouse 2"], ["requisition", "R-2"], ["csrf_token", "[masked]"]]','c2321c7732a8b68b422a0e5a7289691f65fda39ede4e73a766d3f9b2f317e17c','held',NULL,NULL,'it needs a person''s approval or an `allow` rule, and there is nobody to ask; if it only reads, add `reads: [POST /orders]`','2027-01-02 13:19:13.265611','2027-01-02 13:19:13.499511');
INSERT INTO "writes" VALUES('20270102-131915-1d78e59d','55cf67eb-a292-4631-bac8-50d58e5958cf','POST','http://portal.test:46589/orders','[["part", "X-42"], ["quantity", "5"], ["warehouse", "Warehouse 2"], ["requisition", "R-1"], ["csrf_token", "[masked]"]]','c4f0055e8ead54ccb3a99dd79500185f9eebaf757eace26d253678c297da686b','answered','rule POST /orders (learn.yaml:25)',303,NULL,'2027-01-02 13:19:17.182361','2027-01-02 13:19:17.555190');
CREATE INDEX runs_by_work ON runs (work);
CREATE UNIQUE INDEX runs_by_claim ON runs (claim);
CREATE INDEX runs_by_item ON runs (item, may_block);
CREATE INDEX runs_by_start ON runs (started_at);
CREATE INDEX approvals_by_item ON approvals (item);
CREATE INDEX approvals_by_state ON approvals (state);
COMMIT;
