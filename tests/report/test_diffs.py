from clusterbench.report.diffs import diff


def changed(old, new):
    return [(line.sign, [span.text for span in line.spans if span.changed]) for line in diff("", old, new, 40).lines]


def test_changes_far_into_a_long_line_are_marked_and_the_rest_is_left_out():
    flags = " ".join(f"--flag{index}" for index in range(150))
    old, new = f"cc {flags} -O2 {flags} -j 4", f"cc {flags} -O3 {flags} -j 8"
    assert changed(old, new) == [("-", ["O2", "4"]), ("+", ["O3", "8"])]
    assert all(len(str(line)) < 200 for line in diff("", old, new, 40).lines)


def test_a_script_shows_its_changed_lines_with_their_neighbours():
    old = [f"step {index}" for index in range(100)]
    new = [*old[:10], "sync", *old[10:90], "step x", *old[91:]]
    assert list(map(str, diff("", "\n".join(old), "\n".join(new), 40).lines)) == [
        *("  step 9", "+ sync", "  step 10", "  ..."),
        *("  step 89", "- step 90", "+ step x", "  step 91"),
    ]


def test_a_change_of_white_space_shows():
    assert changed("a b", "a\tb") == [("-", [" "]), ("+", ["\\t"])]


def test_a_huge_change_is_cut_and_says_so():
    old, new = ("\n".join(f"{side} {index}" for index in range(5000)) for side in "ab")
    lines = diff("", old, new, 10).lines
    assert (len(lines), str(lines[-1])) == (11, "  ... and 9,990 more lines")
