"""Fill a new database and serve it: `python -m inventory PORT USERNAME PASSWORD`."""

import os
import sys
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

from django.apps import apps
from django.contrib.staticfiles.handlers import StaticFilesHandler
from django.core.management import call_command
from django.core.servers import basehttp
from django.core.wsgi import get_wsgi_application

KINDS = {"BEARINGS": "Ball bearing", "FASTENERS": "Hex bolt", "SEALS": "O-ring", "VALVES": "Check valve"}
SUPPLIERS = ("Alder & Finch", "Müller Präzision", "O'Neill Castings")


def fill(username, password):
    call_command("migrate", run_syncdb=True, verbosity=0)
    apps.get_model("auth.User").objects.create_superuser(username, password=password)
    suppliers = [apps.get_model("inventory.Supplier").objects.create(name=name) for name in SUPPLIERS]
    part = apps.get_model("inventory.Part")
    part.objects.bulk_create(
        part(
            number=f"P-{n:04}",
            name=f"{kind} {n + 3} mm",
            category=category,
            supplier=suppliers[n % 3],
            quantity=n * 37 % 500,
            price=Decimal(n * 131 % 9000 + 45) / 100,
            active=n % 10 != 0,
            restock_date=date(2026, 1, 1) + timedelta(days=n) if n % 5 else None,
        )
        for n in range(1, 251)
        for category, kind in [list(KINDS.items())[n % 4]]
    )


def logged(application):
    def handle(environ, start_response):
        with Path(os.environ["ACCESS_LOG"]).open("a", encoding="latin-1") as log:
            log.write(f"{environ['REQUEST_METHOD']} {environ['PATH_INFO']}?{environ['QUERY_STRING']}\n")
        return application(environ, start_response)

    return handle


port, username, password = sys.argv[1:]
application = logged(StaticFilesHandler(get_wsgi_application()))
fill(username, password)
basehttp.WSGIRequestHandler.disable_nagle_algorithm = True  # Or each answer waits 40 ms for an ACK.
basehttp.WSGIServer.request_queue_size = 128
basehttp.run("127.0.0.1", int(port), application, threading=True)
