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
INSERT INTO "approvals" VALUES('20270102-124850-60c582db','ad744b5e108c1458132434d610c8b77bd4d379b983bce5f6d9b830aa6a4b28a7','e77c8b47947dc0760360644be96085fc8f29f08217293ad822b36959b11d2fba','waiting','POST','http://portal.test:43211/orders','3ca8d355b3b8a1dd915ff1bf34f23f47dffe25f36d838a589edf8f68517cfebf','[{"name": "part", "value": "X-42", "name_digest": "37a680133bd09342f934afb8dd2c7d9e1b624da5f35e3a38adb103e37c055ed1", "value_digest": "a97b137e3f85c729a479b8366536518765b16bad40e7b55077410f45232697e4", "label": "", "may_differ": false}, {"name": "quantity", "value": "5", "name_digest": "1a7b308d8df661bad4338cb6acfa57891ac9d97b434d315b993214248ca3ddb2", "value_digest": "6f7df269fd1293e8724c1d38cdd2c79219a93f3fb812508ef148a4f56e488a26", "label": "", "may_differ": false}, {"name": "warehouse", "value": "Warehouse 2", "name_digest": "ae1fd358c7612a02fdc6d923fd40308ebefb0e954c7ddb6f9a8bcdd1f3b00c3b", "value_digest": "0ea9aa8c211251d5255ad4e129e80537d05d2bc18d5aa78c7fb8847b1b176d2d", "label": "", "may_differ": false}, {"name": "requisition", "value": "R-2", "name_digest": "e18ccb8415932de12df9ea563fb47065abe53701ba93b1ce069e1004e8378197", "value_digest": "299364f80f4ede8134cac35a979a1cd39826d83d816924beeaafe9e3e2db64ca", "label": "", "may_differ": false}, {"name": "csrf_token", "value": "[masked]", "name_digest": "2c2624cd063f3e459df54dde77edddbcd8ef83f4cab7630dbd68330fe6dfcbfe", "value_digest": "e6dbb25908689a73065524a00f616002e5addda6821bee6466833e1401fac312", "label": "", "may_differ": true}]','[]',86400.0,'2027-01-02 12:48:52.722089',NULL,NULL,NULL);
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
INSERT INTO "job_files" VALUES('e77c8b47947dc0760360644be96085fc8f29f08217293ad822b36959b11d2fba','/tmp/cordon-sample/jobs/ask.yaml','{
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
  "http://portal.test:43211": {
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
INSERT INTO "job_files" VALUES('bfb4d5b9d2aabe78883239b6f9ca7a450f9a46a747b76e3fe1cd0c87eda3dc83','/tmp/cordon-sample/jobs/daily.yaml','{
 "name": "daily",
 "sites": {
  "http://portal.test:43211": "read"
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
INSERT INTO "runs" VALUES('20270102-124850-60c582db','reorder','ad744b5e108c1458132434d610c8b77bd4d379b983bce5f6d9b830aa6a4b28a7','R-2','{"requisition": "R-2", "part": "X-42", "quantity": 5, "warehouse": "Warehouse 2"}',0,'needs_human','POST http://portal.test:43211/orders was not sent: it needs a person''s approval or an `allow` rule, and there is nobody to ask; if it only reads, add `reads: [POST /orders]`. `cordon approvals` can still approve it.','2027-01-02 12:48:50.906695','2027-01-02 12:48:52.743248',0.0,'/tmp/cordon-sample/home/runs/20270102-124850-60c582db','sample-host',20996,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES('20270102-124854-69fb9f3e','reorder','8fbaf5ad5258f9ed3453bf4f7b4480ce9542c14be59dc710f2fcfcdd0c96c281','R-1','{"requisition": "R-1", "part": "X-42", "quantity": 5, "warehouse": "Warehouse 2"}',0,'succeeded',NULL,'2027-01-02 12:48:54.831157','2027-01-02 12:48:57.230342',0.0650328,'/tmp/cordon-sample/home/runs/20270102-124854-69fb9f3e','sample-host',20996,NULL,NULL,NULL,NULL,1,'8fbaf5ad5258f9ed3453bf4f7b4480ce9542c14be59dc710f2fcfcdd0c96c281',NULL,NULL);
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
INSERT INTO "writes" VALUES('20270102-124850-60c582db','1b76a057-7eb1-401a-aeb2-50787ae37b45','POST','http://portal.test:43211/orders','[["part", "X-42"], ["quantity", "5"], ["warehouse", "Warehouse 2"], ["requisition", "R-2"], ["csrf_token", "[masked]"]]','6b7408bb436a33f21c2b6454491be8244ac27f4d77af7ec74a7309787a8f9f14','held',NULL,NULL,'it needs a person''s approval or an `allow` rule, and there is nobody to ask; if it only reads, add `reads: [POST /orders]`','2027-01-02 12:48:52.452841','2027-01-02 12:48:52.742565');
INSERT INTO "writes" VALUES('20270102-124854-69fb9f3e','a08cb2ce-2e96-47f3-9955-f6e396d1aa79','POST','http://portal.test:43211/orders','[["part", "X-42"], ["quantity", "5"], ["warehouse", "Warehouse 2"], ["requisition", "R-1"], ["csrf_token", "[masked]"]]','4f6c90f3c3eda1cfadffa271b9d30cfd5f3f5f68a65750b25de45884e17c17aa','answered','rule POST /orders (learn.yaml:25)',303,NULL,'2027-01-02 12:48:56.790864','2027-01-02 12:48:57.230127');
CREATE INDEX runs_by_work ON runs (work);
CREATE UNIQUE INDEX runs_by_claim ON runs (claim);
CREATE INDEX runs_by_item ON runs (item, may_block);
CREATE INDEX runs_by_start ON runs (started_at);
CREATE INDEX approvals_by_item ON approvals (item);
CREATE INDEX approvals_by_state ON approvals (state);
COMMIT;
