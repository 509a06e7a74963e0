"""`lab-ssh NODE WORD...`: like ssh, but past every firewall. Runs on the hosts' own Python, 3.6 too."""

# The C modules, because importing `socket` and `signal` would double the start-up time.
import _signal
import _socket
import _struct
import sys

UNREACHABLE = 255


def main(node, *words):
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    try:
        connection.connect("/opt/lab/sockets/" + node)
    except OSError:
        print(f"lab-ssh: Could not resolve hostname {node}: Name or service not known", file=sys.stderr)
        return UNREACHABLE
    command = " ".join(words or ["sh"]).encode(errors="surrogateescape")
    connection.sendmsg([command], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, _struct.pack("3i", 0, 1, 2))])
    status = connection.recv(1)
    if not status:
        print(f"lab-ssh: Connection to {node} closed by remote host.", file=sys.stderr)
        return UNREACHABLE
    return status[0]


sys.exit(main(*sys.argv[1:]))
