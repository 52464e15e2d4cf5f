from benchmarks.report import targets, with_section


def test_new_figures_replace_only_their_own():
    manual = "# Method\n\n### Not figures\n\n## Figures\n\nNone yet.\n"
    for section in ("### a\n\n1\n", "### b\n\n2\n", "### a\n\n3\n"):
        manual = with_section(manual, section)
    assert manual == "# Method\n\n### Not figures\n\n## Figures\n\n### a\n\n3\n\n### b\n\n2\n"


def test_a_target_is_met_up_to_its_limit():
    assert [row[-1] for row in targets(("a", 2.0, 2), ("b", 2.001, 2)).rows] == ["met", "**missed**"]
