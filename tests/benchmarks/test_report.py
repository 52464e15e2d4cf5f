from benchmarks.report import Measure, figures, section, targets, with_section


def test_new_figures_replace_only_their_own():
    manual = "# Method\n\n### Not figures\n\n## Figures\n\nNone yet.\n"
    for new in ("### a\n\n1\n", "### b\n\n2\n", "### a\n\n3\n"):
        manual = with_section(manual, new)
    assert manual.startswith("# Method\n\n### Not figures\n\n## Figures\n\n| Measure |")
    assert manual.endswith(" |\n\n### a\n\n3\n\n### b\n\n2\n")
    assert manual.count("| Measure |") == 1


def test_a_target_is_met_up_to_its_limit():
    assert [row[-1] for row in targets(("a", 2.0, 2), ("b", 2.001, 2)).rows] == ["met", "**missed**"]


def test_the_summary_has_every_measure_and_misses_one_with_any_of_its_parts():
    goals = targets(
        (Measure.COMMAND, 1.2, 1.5),
        ("Something else", 9.0, 1),
        (f"{Measure.MEMORY}: MB", 240.0, 250),
        (f"{Measure.MEMORY}: times a peer's", 1.1, 1),
    )
    summary = figures([section("a", [goals], "")]).partition("\n\n")[0].splitlines()[2:]
    assert len(summary) == len(Measure)
    assert f"| {Measure.COMMAND} | 1.20 | 1.5 | met |" in summary
    assert f"| {Measure.MEMORY} | 240 (MB), 1.10 (times a peer's) | 250, 1 | **missed** |" in summary
    assert f"| {Measure.GATE} |  |  | not run |" in summary
