"""Each scenario's `run` gives tables: by name, then by column, the figures."""

from testbed.fleet import Figures

Table = dict[str, Figures]
Tables = dict[str, Table]
