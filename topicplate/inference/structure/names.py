"""Names for the sites and parameters that we add to a program."""

from collections.abc import Collection

LIKELIHOOD, ASSIGNMENTS = "likelihood", "assignments"  # the factors of the two views
RAW, LOG = "{}__raw", "log_{}"  # the sites that log space adds for a Dirichlet
LOC, LOG_SCALE = "{}_loc", "{}_log_scale"  # the default guide's parameters


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


class Names:
    """A program may call its sites anything, so ours give way: they gain underscores."""

    def __init__(self, sites: Collection[str]) -> None:
        self.taken, self.given = set(sites), dict[tuple[str, str], str]()

    def of(self, pattern: str, site: str = "") -> str:
        """Always the same for one pattern, such as "log_{}", and one site."""
        if (pattern, site) not in self.given:
            self.given[pattern, site] = name = unused(pattern.format(site), self.taken)
            self.taken.add(name)
        return self.given[pattern, site]

    def is_of(self, pattern: str, name: str) -> bool:
        return any(given == name and key[0] == pattern for key, given in self.given.items())
