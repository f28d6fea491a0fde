"""Stock clients that never retry, behind a proxy, while its cluster is battered."""
