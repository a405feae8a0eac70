"""What the server knows of the fleet, which is always a moment behind the daemon."""


class Board:
    """Follows the events as the page does. A wait holds however they were grouped into changes."""

    def __init__(self, device):
        self._events = iter(device.stream("/api/events"))
        self.up, self.hosts, self.agents, self.items = False, [], {}, {}
        self.last_event = {}
        self.wait(lambda: self.up)

    def wait(self, condition):
        while not (value := condition()):
            self._take(*next(self._events))
        return value

    def wait_agent(self, ref, **expected):
        return self._wait_among(self.agents, {"ref": ref} | expected)

    def wait_item(self, **expected):
        return self._wait_among(self.items, expected)

    def _wait_among(self, known, expected):
        return self.wait(lambda: [it for it in known.values() if expected.items() <= it.items()])[0]

    def _take(self, name, data):
        if name == "snapshot":
            self.agents.clear()
            self.items.clear()
        self.last_event = data
        self.up, self.hosts = data.get("up", self.up), data.get("hosts", self.hosts)
        for ref in data.get("gone", ()):
            del self.agents[ref]
        for item_id in data.get("closed", ()):
            del self.items[item_id]
        self.agents.update((it["ref"], it) for it in data.get("agents", ()))
        self.items.update((it["id"], it) for it in data.get("items", ()))
