from ..comparisons import exactly, in_any_order, items_of
from ..family import Family

FAMILY = Family("pubsub", replicated=False)
add = FAMILY.add


def channel(d):
    return d.pick("news", "news.art", "m1", "", b"\xff\r\n")


def pattern(d):
    return d.pick("n*", "news.*", "m[0-4]", "??", "news")


def summary(answers):
    """Channels are left, and patterns matched, in any order. The running counts are in order."""
    rows = [items_of(answer.value) if answer.raw[:1] in b"*>" else [answer.raw] for answer in answers]
    counts = [row[-1] for row in rows if isinstance(row[-1], int)]
    texts = [[word for word in row if not isinstance(word, int)] for row in rows]
    return [answer.raw[:1] for answer in answers], counts, sorted(texts, key=repr)


def as_subscriber(pair, words):
    ours, theirs = map(summary, pair.hear_all(words))
    pair.require(ours == theirs, ours, theirs)


def as_bystander(compare=exactly):
    def run(pair, words):
        pair.check(words, compare, as_bystander=True)
        as_subscriber(pair, None)

    return run


add("subscribe ssubscribe", lambda d: d.some(lambda: channel(d), 1, 2), run=as_subscriber)
add("psubscribe", lambda d: d.some(lambda: pattern(d), 1, 2), run=as_subscriber)
add("unsubscribe sunsubscribe", lambda d: d.some(lambda: channel(d), 0, 2), run=as_subscriber)
add("punsubscribe", lambda d: d.some(lambda: pattern(d), 0, 2), run=as_subscriber)
add("ping", lambda d: d.maybe("word"), run=as_subscriber, weight=0.5)
add("get", lambda d: ["other:string"], run=as_subscriber, weight=0.5)
add("reset", lambda d: [], run=as_subscriber, weight=0.1)
add("publish", lambda d: [channel(d), d.member()], run=as_subscriber, weight=0.5)
add("publish spublish", lambda d: [channel(d), d.member()], run=as_bystander(), weight=2)
add("pubsub|channels pubsub|shardchannels", lambda d: d.maybe(pattern(d)), run=as_bystander(in_any_order))
add("pubsub|numsub pubsub|shardnumsub", lambda d: d.some(lambda: channel(d), 0, 2), run=as_bystander())
add("pubsub|numpat", lambda d: [], run=as_bystander())

FAMILY.leave_out("pubsub|help", "The text is our own.")
