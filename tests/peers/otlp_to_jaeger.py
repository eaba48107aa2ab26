"""Runs Jaeger on loopback behind an OTLP receiver, until standard input closes.

conda-forge's Jaeger is older than its own OTLP receiver. So this takes OTLP over gRPC and HTTP,
decodes it with OpenTelemetry's own definitions, and passes each span to Jaeger's Zipkin receiver.
It prints one line of JSON with the three addresses.
"""

import gzip
import json
import socket
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as messages
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as services

LISTENERS = [
    "admin.http.host-port",
    "collector.grpc-server.host-port",
    "collector.http-server.host-port",
    "collector.zipkin.host-port",
    "http-server.host-port",
    "processor.jaeger-binary.server-host-port",
    "processor.jaeger-compact.server-host-port",
    "processor.zipkin-compact.server-host-port",
    "query.grpc-server.host-port",
    "query.http-server.host-port",
]


def free_addresses():
    probes = {name: socket.create_server(("127.0.0.1", 0)) for name in LISTENERS}
    addresses = {name: f"127.0.0.1:{probe.getsockname()[1]}" for name, probe in probes.items()}
    for probe in probes.values():
        probe.close()
    return addresses


ADDRESSES = free_addresses()


def tags(attributes):
    return {it.key: str(getattr(it.value, it.value.WhichOneof("value"))) for it in attributes}


def forward(request):
    spans = [
        {
            "traceId": span.trace_id.hex(),
            "id": span.span_id.hex(),
            **({"parentId": span.parent_span_id.hex()} if span.parent_span_id else {}),
            "name": span.name,
            "timestamp": span.start_time_unix_nano // 1000,
            "duration": (span.end_time_unix_nano - span.start_time_unix_nano) // 1000,
            "localEndpoint": {"serviceName": tags(group.resource.attributes)["service.name"]},
            "tags": tags(span.attributes),
        }
        for group in request.resource_spans
        for scope in group.scope_spans
        for span in scope.spans
    ]
    url = f"http://{ADDRESSES['collector.zipkin.host-port']}/api/v2/spans"
    post = urllib.request.Request(
        url, json.dumps(spans).encode(), {"content-type": "application/json"}
    )
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(post).close()


class GrpcReceiver(services.TraceServiceServicer):
    def Export(self, request, _context):
        forward(request)
        return messages.ExportTraceServiceResponse()


class HttpReceiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.headers["content-encoding"] == "gzip":
            body = gzip.decompress(body)
        forward(messages.ExportTraceServiceRequest.FromString(body))
        self.send_response(200)
        self.end_headers()


def main():
    flags = [f"--{name}={address}" for name, address in ADDRESSES.items()]
    jaeger = subprocess.Popen(
        [sys.argv[1], *flags], stderr=subprocess.DEVNULL, env={"JAEGER_DISABLED": "true"}
    )
    grpc_server = grpc.server(ThreadPoolExecutor())
    services.add_TraceServiceServicer_to_server(GrpcReceiver(), grpc_server)
    grpc_port = grpc_server.add_insecure_port("127.0.0.1:0")
    grpc_server.start()
    http_server = HTTPServer(("127.0.0.1", 0), HttpReceiver)
    threading.Thread(target=http_server.serve_forever, daemon=True).start()
    addresses = {
        "grpc": f"http://127.0.0.1:{grpc_port}",
        "http/protobuf": f"http://127.0.0.1:{http_server.server_port}",
        "query": ADDRESSES["query.http-server.host-port"],
    }
    print(json.dumps(addresses), flush=True)
    sys.stdin.read()
    jaeger.kill()


main()
