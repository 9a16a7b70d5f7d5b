"""Results go to `out`; progress and warnings go to `err`."""

from gastudy.terminal import PlainConsole

out = PlainConsole()
err = PlainConsole(stderr=True)
