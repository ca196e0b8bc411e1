"""Model-written passages that every export is measured and checked on."""

from hiniku.passages import Passage

WORKED = (
    Passage("Great, just great.", ["Flight cancelled again"]),
    Passage("@sam Thanks, that fixed it! 😊 https://example.com/a /s"),
    Passage("へえ……さすがですね！？ｗ", ["また今日も遅延だって"], "朝の電車について"),
)
"""These go into the manifest, from raw text to score."""

OTHERS = (
    Passage("Shocking.", ["Train is late."]),
    Passage("k"),
    Passage("草"),
    Passage("NO!!! " * 80, topic="great job " * 400),
    Passage("so punctual 🙄", ["Two hours now", "Still nothing", "They said five minutes"], "Bus"),
    Passage("おかげさまで無事に届きました。ありがとうございます。" * 6, topic="配送が遅れています"),
    Passage("I moved the meeting to 3 pm, room 4B; the agenda is unchanged.", author="a"),
)
