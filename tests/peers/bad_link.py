"""Passes one multicast group on to another, with a third of the datagrams late and a third twice.

Usage: bad_link.py INTERFACE_ADDRESS FROM_GROUP TO_GROUP. Both groups use port 3000.
"""

import random
import socket
import sys
import threading

interface, source, target = sys.argv[1:]
inlet = socket.socket(type=socket.SOCK_DGRAM)
inlet.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
inlet.bind((source, 3000))
inlet.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, socket.inet_aton(source) + socket.inet_aton(interface))
outlet = socket.socket(type=socket.SOCK_DGRAM)
outlet.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(interface))
print("ready", file=sys.stderr, flush=True)

random.seed(1)
while True:
    datagram = inlet.recv(65536)
    for delay in random.choice([[0], [0.3], [0, 0.15]]):
        threading.Timer(delay, outlet.sendto, (datagram, (target, 3000))).start()
