from tests.support.fleet import Machine


def test_workers_on_one_home_verify_clean_and_obey_the_ceiling(tmp_path, sandbox_image, site):
    (tmp_path / "ceiling.yaml").write_text(f"sites: {{'{site.origin}': read}}\n")
    job = {"sites": {site.origin: "read"}, "inputs": {"n": None}, "steps": [{"goto": "/?n={{ n }}"}]}
    greedy = {"sites": {site.origin: "write"}, "steps": [{"goto": "/greedy"}], "schedule": "* * * * *"}
    with Machine(tmp_path, CORDON_CEILING=str(tmp_path / "ceiling.yaml")) as machine:
        machine.write_job("job.yaml", job)
        machine.write_job("jobs/greedy.yaml", greedy)
        machine.write_rows([{"n": n} for n in range(4)])
        service = machine.start("serve", "jobs", "--parallel", 1)
        service.says("in the ceiling")
        service.says("is ready")
        batch = machine.run("batch", "job.yaml", "--inputs", "rows.csv", "--parallel", 1, "--json")
        assert batch.statuses == ["succeeded"] * 4
        seals = [word for row in batch.rows for word in ("--seal", row["seal"])]
        verified = machine.run("audit", "verify", *seals)
    assert (verified.code, verified.output) == (0, "4 intact.\n")
    assert {request.path for request in site.requests} == {"/"}
