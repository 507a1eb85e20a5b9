"""A SOCKS5 proxy on loopback. Whatever host it is asked for, it connects to that port here."""

import socket
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread

PASSWORD = "s3cret/word"


class SocksServer(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.hosts = []  # that it was asked for
        self.place = f"127.0.0.1:{self.server_address[1]}"
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(StreamRequestHandler):
    def handle(self):
        read, write = self.rfile.read, self.wfile.write

        def field():
            return read(read(1)[0])

        if read(1) != b"\5":
            return
        write(b"\5" + (method := field()[:1]))
        if method == b"\2":
            _version, _user, password = read(1), field(), field()
            write(b"\1\0" if password.decode() == PASSWORD else b"\1\1")
        if not (head := read(4)):
            return
        self.server.hosts.append(field().decode() if head[3] == 3 else socket.inet_ntoa(read(4)))
        with socket.create_connection(("127.0.0.1", int.from_bytes(read(2)))) as server:
            write(b"\5\0\0\1" + bytes(6))
            Thread(target=_copy, args=(self.connection, server), daemon=True).start()
            _copy(server, self.connection)


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
