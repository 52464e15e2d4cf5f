"""mitmproxy's protocol layers, fed from the wire. Only this package uses mitmproxy's internals.

It imports nothing here, so that `loading` can run before mitmproxy is imported.
"""
