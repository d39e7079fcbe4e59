"""Stand-ins on loopback for what a watcher talks to."""

import io
import socketserver
import time

import obspy

from benchmarks.receiver import Receiver, running

RTSP_SERVER = """
import sys, gi
gi.require_version("GstRtspServer", "1.0")
gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst, GstRtspServer
Gst.init(None)
server, factory = GstRtspServer.RTSPServer(), GstRtspServer.RTSPMediaFactory()
server.set_address("127.0.0.1")
server.set_service(sys.argv[2])
factory.set_launch(f"( filesrc location={sys.argv[1]} ! qtdemux ! h264parse ! rtph264pay name=pay0 config-interval=1 )")
server.get_mount_points().add_factory("/yard", factory)
server.attach(None)
GLib.MainLoop().run()
"""
"""GStreamer's RTSP server, for the system's Python."""


class SeedLink(socketserver.BaseRequestHandler):
    """Answers the handshake, and then sends every record."""

    def handle(self):
        for command in self.request.makefile(newline="\r"):
            word = command.split()[0]
            if word == "END":
                break
            self.request.sendall(b"SeedLink v3.1 (mock)\r\nmock\r\n" if word == "HELLO" else b"OK\r\n")
        buffer = io.BytesIO()
        obspy.Stream(self.server.traces).write(buffer, "MSEED", reclen=512)
        for number, at in enumerate(range(0, buffer.tell(), 512)):
            self.request.sendall(b"SL%06X" % number + buffer.getvalue()[at : at + 512])
        time.sleep(20)


def webhook():
    return running(Receiver())


def seedlink(traces):
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), SeedLink)
    server.traces, server.daemon_threads = traces, True
    return running(server)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return result
