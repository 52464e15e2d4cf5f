import json

from websockets.sync.client import connect

from orchestrator.demo.portal import DemoPortal
from orchestrator.vault import Vault
from tests.support.console import Api, link_of
from tests.support.fleet import Machine, ordering_job

INPUTS = {"requisition": "R1", "part": "X-42", "quantity": 3, "warehouse": "Warehouse 2"}


def test_a_login_made_by_hand_serves_a_watched_run(sandbox_image, tmp_path):
    with DemoPortal() as portal, Machine(tmp_path) as machine:
        machine.write_job("job.yaml", ordering_job(portal, standing_approval=False, inputs=INPUTS))
        login = machine.start("login", "job.yaml")
        url, token = link_of(login).groups()
        api = Api(url, token)
        run = f"/api/runs/{api.until('/api/runs', bool)[0]['run_id']}"
        with connect(
            f"ws{url[4:]}{run}/live", additional_headers={"Authorization": f"Bearer {token}"}, proxy=None
        ) as socket:
            while not json.loads(socket.recv())["mine"]:
                pass
            for text, key in [(portal.username, "Tab"), (portal.password, "Enter")]:
                socket.send(json.dumps({"type": "text", "text": text}))
                socket.send(json.dumps({"type": "key", "key": key}))
            while not json.loads(socket.recv())["address"].endswith("/parts"):
                pass
        api.post(f"{run}/hand-back").raise_for_status()
        assert login.ended().code == 0
        assert Vault(machine.settings).get("supplier").password is None

        watched = machine.start("run", "job.yaml", "--watch", "--json")
        api = Api(*link_of(watched).groups())
        waiting = api.asked()
        assert api.get("/", follow_redirects=True).url.path == f"/runs/{waiting['run_id']}"
        api.answer(waiting, "approve").raise_for_status()
        assert watched.ended().statuses == ["succeeded"]
        assert len(portal.orders) == 1
