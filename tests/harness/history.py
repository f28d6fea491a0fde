from typing import Any

from .rest import RestClient


class History:
    """A fleet's events from now on. Repeats fold beyond the last 256, so a long run must `update` as it goes."""

    def __init__(self, api: RestClient) -> None:
        self._api = api
        self._events: list[Any] = []
        self._last_id = max((event["id"] for event in api.get("/events?limit=1")["items"]), default=0)

    def update(self) -> list[Any]:
        """Returns the events that are new, oldest first."""
        news = list(reversed(self._api.get(f"/events?after={self._last_id}&limit=1000")["items"]))
        if news:
            if news[0]["id"] != self._last_id + 1:
                raise RuntimeError(f"the events between {self._last_id} and {news[0]['id']} were missed")
            self._last_id = news[-1]["id"]
        self._events += news
        return news

    def of_type(self, kind: str) -> list[Any]:
        self.update()
        return [event for event in self._events if event["type"] == kind]
