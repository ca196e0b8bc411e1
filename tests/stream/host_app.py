"""A user's Faust app, with a table and a slow agent of its own on the topic that we score."""

import asyncio
import os
from pathlib import Path

import faust

import hiniku_stream

PROGRAM = ("-m", "tests.stream.host_app", "worker", "--without-web", "-l", "warn")


async def fetch_posts(ids):
    with Path("asked").open("a") as asked:
        asked.write(" ".join(ids) + "\n")
    if "slow" in ids:
        await asyncio.Future()
    archive = {
        "old-root": {"id": "old-root", "text": "An old root"},
        "old-reply": {"id": "old-reply", "parent_id": "old-root", "text": "An old reply"},
    }
    return [*(archive[name] for name in ids if name in archive), {"no": "post"}]


def main():
    names = os.environ["HINIKU_INPUT"], os.environ["HINIKU_OUTPUT"]
    app = faust.App(
        f"hiniku-{names[0]}-{names[1]}",
        broker=f"kafka://{os.environ['HINIKU_BROKER']}",
        topic_partitions=4,
        topic_disable_leader=True,
        broker_commit_interval=0.3,
    )
    hiniku_stream.attach(
        app,
        input=names[0],
        output=names[1],
        include_text=True,
        fetch_posts=fetch_posts,
        metrics_port=int(os.environ["HINIKU_METRICS_PORT"]),
    )
    seen = app.Table("seen", default=int)

    @app.agent(app.topic(names[0]))
    async def count(posts):
        with Path("seen").open("a", buffering=1) as file:
            async for post in posts:
                while Path("pause").exists():
                    await asyncio.sleep(0.05)
                if post["id"].endswith("p0"):
                    seen["roots"] += 1
                    await asyncio.sleep(0.01)
                file.write(post["id"] + "\n")

    app.main()


if __name__ == "__main__":
    main()
