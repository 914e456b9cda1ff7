"""A gRPC server on loopback that can be stopped and started again."""

from concurrent.futures import ThreadPoolExecutor

import grpc

from harness import free_port


def unary(function, request_class):
    return grpc.unary_unary_rpc_method_handler(function, request_class.FromString,
                                               lambda response: response.SerializeToString())


def streaming(function, request_class):
    """`function` yields bytes."""
    return grpc.stream_stream_rpc_method_handler(function, request_class.FromString)


class Node:
    def __init__(self, cluster, node_id):
        self.cluster = cluster
        self.id = node_id
        self.address = f"127.0.0.1:{free_port()}"
        self._server = None

    def services(self):
        """The handlers, by service and method."""
        raise NotImplementedError

    @property
    def running(self):
        return self._server is not None

    def start(self):
        handlers = [grpc.method_handlers_generic_handler(name, methods) for name, methods in self.services().items()]
        self._server = grpc.server(ThreadPoolExecutor(64), handlers, options=[
            ("grpc.so_reuseport", 0), ("grpc.keepalive_time_ms", self.cluster.ping_interval_ms),
            ("grpc.keepalive_timeout_ms", 3000), ("grpc.http2.max_pings_without_data", 0),
            ("grpc.http2.max_ping_strikes", 0)])
        if tls := self.cluster.tls:
            credentials = grpc.ssl_server_credentials([(tls.key.read_bytes(), tls.certificate.read_bytes())],
                                                      tls.authority.read_bytes(), require_client_auth=True)
            self._server.add_secure_port(self.address, credentials)
        else:
            self._server.add_insecure_port(self.address)
        self._server.start()

    def stop(self):
        """Call it without the cluster's mutex."""
        if self._server:
            self._server.stop(0).wait()
            self._server = None
