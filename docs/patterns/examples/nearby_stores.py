"""The stores nearest to a point."""

from connection import Client, connect, retried


@retried
def place(client: Client, store: str, longitude: float, latitude: float) -> None:
    client.geoadd("stores", (longitude, latitude, store))


@retried
def nearest(client: Client, longitude: float, latitude: float, km: float) -> list[str]:
    area = {"longitude": longitude, "latitude": latitude, "radius": km, "unit": "km"}
    return list(client.geosearch("stores", **area, sort="ASC", count=10))


if __name__ == "__main__":
    primary = connect()
    place(primary, "lisbon", -9.14, 38.72)
    print(nearest(primary, -9.15, 38.71, 5))
