"""Results go to `out`; progress and warnings go to `err`."""

from gastudy.study.terminal import PlainConsole

out = PlainConsole()
err = PlainConsole(stderr=True)
