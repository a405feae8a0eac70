def test_a_value_out_of_range_is_named_as_it_was_typed(daemon):
    report = ("roostctl", "tab", "report", "--tab", 1, "--session-id", 1, "--claim")
    for argv, message in (
        (("roost", "search", "--limit", 0, "x"), "--limit must be at least 1"),
        (("roostctl", "tab", "open", "--cols", 9999), "--cols must be at most 1000"),
        ((*report, "--source", ""), "--source cannot be empty"),
        (
            (*report, "--source", "a", "--metadata", "k=" + "v" * 5000),
            "each value of --metadata must have at most 4096 characters",
        ),
    ):
        done = daemon.run(*argv, check=False)
        assert (done.returncode, done.stderr) == (1, f"{argv[0]}: invalid-param: {message}\n")
