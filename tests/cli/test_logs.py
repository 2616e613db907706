import logging

from cliquetrust.cli.logs import Bar


def test_the_bar_counts_its_stages_and_is_gone_before_the_last_line(capsys):
    log = logging.Logger("progress")
    log.addHandler(Bar(["first", "passed over", "last"]))
    for stage in ("first", "another", "last"):
        log.info(f"Did {stage}", extra={"stage": stage})
    before, after = capsys.readouterr().err.split("Did last")
    assert "1 of 3 steps" in before.split("Did another")[1]
    assert "steps" not in after
