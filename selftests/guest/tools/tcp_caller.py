# SPDX-License-Identifier: GPL-2.0
"""Plain TCP connections to rdg's port, for tests/paths/test_tcp.py.

Each line of input is a JSON list of a command below and its arguments, and
each gets one line of JSON in answer. Connections are numbered from 0.
"""

import errno
import json
import resource
import select
import socket
import struct
import sys

connections = []
listeners = []


def make(address):
    made = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    made.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER,
                    struct.pack("ii", 1, 0))
    return made


def connect(source, target, port, count):
    """Returns the name of the first error, or None."""
    for _ in range(count):
        connection = make(source)
        connection.bind((source, 0))
        error = connection.connect_ex((target, port))
        # The peer may close a connection before connect() has returned.
        if error not in (0, errno.ECONNRESET):
            return errno.errorcode[error]
        connections.append(connection)


def listen(address, port):
    listeners.append(make(address))
    listeners[-1].bind((address, port))
    listeners[-1].listen()


def accept():
    connections.append(listeners[-1].accept()[0])
    return len(connections) - 1


def send(number, data):
    """Returns whether the connection was still open."""
    try:
        connections[number].sendall(bytes.fromhex(data))
    except ConnectionError:
        return False
    return True


def receive(number):
    """Returns a message without its prefix."""
    def read(length):
        return connections[number].recv(length, socket.MSG_WAITALL)

    return read(int.from_bytes(read(4), "big")).hex()


def closed():
    """Returns the numbers of the connections that the peer has closed."""
    poll = select.poll()
    for connection in connections:
        poll.register(connection, select.POLLRDHUP)
    ended = dict(poll.poll(0))
    return [number for number, connection in enumerate(connections)
            if connection.fileno() in ended]


def close_all():
    for each in connections + listeners:
        each.close()
    connections.clear()
    listeners.clear()


resource.setrlimit(resource.RLIMIT_NOFILE, (8192, 8192))
for line in sys.stdin:
    command, *arguments = json.loads(line)
    print(json.dumps(globals()[command](*arguments)), flush=True)
