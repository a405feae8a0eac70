"""`roost send` beside an agent that opens dialogs and turns by itself, and a user who types."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import restless, scripted
from tests.harness.machine import is_running, wait_for
from tests.harness.restless import CLOSE_DIALOG, CTRL_U, USERS_ENTER, Melee, logged
from tests.harness.terminal import Terminal


def send(daemon, tab, text, *flags):
    done = daemon.run("roost", "send", tab, text, *flags, check=False)
    return done.returncode, (done.stdout + done.stderr).strip()


def reply(daemon, tab, text):
    begun = daemon.call("tab.prompt", tab_id=tab, text=text)
    return daemon.call("turn.wait", tab_id=tab, **begun)["turn"]["reply"]


def refusal(daemon, tab, text="more"):
    return daemon.refusal("tab.prompt", tab_id=tab, text=text)


def close_dialog(daemon, tab):
    daemon.type(tab, CLOSE_DIALOG)
    wait_for(lambda: daemon.screen(tab).splitlines()[-1].startswith("you:"))
    wait_for(lambda: daemon.tab(tab)["agent_lifecycle"] != "waiting")


def test_a_dialog_after_the_echo_gets_no_enter_and_leaves_a_draft(daemon):
    tab = restless.start(daemon)
    for text in ("@menu", "@silent", "@question", "say 1. Yes or (y/n) @silent", "(y/n) @question"):
        status, said = send(daemon, tab, text)
        assert status == 4 and "a dialog opened" in said and "typed" in said
        assert refusal(daemon, tab) == "blocked"
        if text == "@menu":
            daemon.wait_lifecycle(tab, "waiting")
        close_dialog(daemon, tab)
        assert refusal(daemon, tab) == "draft"
        daemon.type(tab, "\x7f" * len(text) + "/x" + USERS_ENTER)
        wait_for(lambda: daemon.screen(tab).endswith("you:"))
    assert not logged(daemon, "answered", "glued", "prompt")


def test_a_dialog_between_two_lines_stops_the_paste(daemon):
    tab = restless.start(daemon)
    status, said = send(daemon, tab, "one\n@silent\n" + "more\n" * 500 + "last")
    assert status == 4 and "of the text's 503 lines" in said
    assert len(logged(daemon, "at the dialog")) < 20 and not logged(daemon, "answered")


def test_a_prompt_may_quote_a_dialog(daemon):
    tab = restless.start(daemon)
    for text in ("go on (y/n)", "Do you want to proceed?\n❯ 1. Yes\n  2. No", "1. Yes", "why?"):
        assert reply(daemon, tab, text) == f"re: {text}"


def test_the_reply_is_to_our_text_and_not_to_a_turn_in_between(daemon):
    tab = restless.start(daemon)
    assert send(daemon, tab, "two  spaces @own", "--wait") == (0, "re: two  spaces @own")
    assert len(daemon.call("tab.turns", tab_id=tab)["turns"]) == 2


def test_enter_is_repeated_for_a_deaf_agent_but_not_for_a_stalled_one(daemon):
    tab = restless.start(daemon)
    assert reply(daemon, tab, "@deaf") == "re: @deaf"
    daemon.call("tab.prompt", tab_id=tab, text="@stall")
    daemon.wait_text(tab, "1. Yes")
    close_dialog(daemon, tab)
    assert not logged(daemon, "answered")


def test_a_draft_outlasts_the_agents_own_turn_a_restart_and_a_crash(daemon):
    tab = restless.start(daemon)
    daemon.type(tab, "half a line")
    os.kill(scripted.pid_of(daemon, tab), signal.SIGUSR1)
    daemon.wait_lifecycle(tab, "finished")
    assert send(daemon, tab, "more")[0] == 3
    daemon.run("roostctl", "session", "restart")
    assert refusal(daemon, tab) == "draft"
    os.kill(pid := daemon.pid(), signal.SIGKILL)
    wait_for(lambda: not is_running(pid) and daemon.log().count("started") == 3)
    assert send(daemon, tab, "more")[0] == 3
    daemon.type(tab, USERS_ENTER)
    daemon.wait_text(tab, "re: half a line")
    assert reply(daemon, tab, "next") == "re: next"


def test_keys_that_leave_nothing_are_no_draft(daemon):
    tab = restless.start(daemon)
    for keys in ("\x1b[A", "\x1b[5~\x1b[17~\x1b[D", "text" + CTRL_U, "ab\x7f\x7f"):
        daemon.type(tab, keys)
        assert reply(daemon, tab, "hello") == "re: hello"
    daemon.type(tab, "\x1b[A")
    daemon.wait_text(tab, "recalled")
    assert refusal(daemon, tab) == "draft"


def test_a_command_that_begins_no_turn_succeeds(daemon):
    tab = restless.start(daemon)
    assert send(daemon, tab, "/clear") == (0, "0")
    assert send(daemon, tab, "/cost", "--wait") == (0, "")
    assert reply(daemon, tab, "hello") == "re: hello"
    assert [text for _, text in logged(daemon, "prompt")] == ["/clear", "/cost", "hello"]


@pytest.mark.parametrize("seed", [int(os.environ.get("ROOST_TEST_SEED", "1"))])
def test_a_melee_answers_no_dialog_loses_no_draft_and_mixes_no_replies(daemon, seed):
    melee = Melee(daemon, seed)

    def has_seen_enough():
        return melee.tally["done"] >= 12 and len(logged(daemon, "dialog")) >= 3

    assert melee.run(until=lambda: wait_for(has_seen_enough, lambda: melee.tally)) == []
    assert "Traceback" not in daemon.log()


@pytest.mark.parametrize("closing", ["y", "\x1b[27u", CLOSE_DIALOG])
def test_what_is_typed_while_a_closed_dialog_still_reads_as_open_is_a_draft(daemon, closing):
    tab = restless.start(daemon)
    session_id = daemon.tab(tab)["ownership"]["session_id"]
    daemon.hook(tab, "PermissionRequest", session_id=session_id)
    daemon.wait_lifecycle(tab, "waiting")
    daemon.type(tab, closing)
    daemon.type(tab, "-")
    daemon.wait_text(tab, "-")
    daemon.type(tab, "and next")
    daemon.hook(tab, "Stop", session_id=session_id)
    daemon.wait_lifecycle(tab, "finished")
    assert refusal(daemon, tab) == "draft"


def test_keys_that_follow_an_enter_that_was_taken_back_stop_the_next_one(daemon):
    tab = restless.start(daemon)
    sender = daemon.popen("roost", "send", tab, "@asleep", text=True)
    wait_for(lambda: logged(daemon, "asleep"))
    daemon.type(tab, "mine")
    assert sender.wait() == 4 and "someone else typed" in sender.stderr.read()
    os.kill(scripted.pid_of(daemon, tab), signal.SIGHUP)
    daemon.wait_text(tab, "you: @asleepmine")
    assert refusal(daemon, tab) == "draft" and not logged(daemon, "prompt")


@pytest.mark.parametrize("typed", ["", "mine"])
def test_a_prompt_that_a_restart_cut_short_gets_enter_only_if_it_is_alone(daemon, typed):
    tab, asked = restless.start(daemon), {"text": "@long", "token": "once"}
    with ThreadPoolExecutor() as pool:
        pool.submit(daemon.refusal, "tab.prompt", tab_id=tab, **asked)
        wait_for(lambda: logged(daemon, "asleep"))
        daemon.run("roostctl", "session", "restart")
    daemon.type(tab, typed)
    os.kill(scripted.pid_of(daemon, tab), signal.SIGHUP)
    if typed:
        assert daemon.refusal("tab.prompt", tab_id=tab, **asked) == "stalled"
    else:
        daemon.call("tab.prompt", tab_id=tab, **asked)
    assert logged(daemon, "prompt") == ([] if typed else [("prompt", "@long")])


def test_a_draft_that_the_agent_has_drawn_outlasts_a_crash_just_then(daemon):
    tab, pid = restless.start(daemon), daemon.pid()
    terminal = Terminal(daemon, "roost", "attach", tab)
    terminal.wait_text("you:")
    terminal.type("mine")
    terminal.wait_text("you: mine")
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not is_running(pid))
    assert refusal(daemon.start(), tab) == "draft"


@pytest.mark.parametrize("side", ["above", "below"])
def test_a_menu_beside_the_box_gets_no_enter(daemon, side):
    for text in ("@silent", "@question", "Do you want to proceed?\n❯ 1. Yes\n  2. No\n@silent"):
        status, said = send(daemon, restless.start(daemon, side), text)
        assert status == 4 and "a dialog opened" in said
    assert not logged(daemon, "answered", "prompt")


@pytest.mark.parametrize("side", ["above", "below"])
def test_a_menu_that_is_open_beside_the_box_gets_no_text(daemon, side):
    tab = restless.start(daemon, side)
    os.kill(scripted.pid_of(daemon, tab), signal.SIGUSR2)
    daemon.wait_text(tab, "1. Yes")
    assert send(daemon, tab, "1 more thing")[0] == 3
    assert not logged(daemon, "at the dialog", "answered")


@pytest.mark.parametrize("side", ["above", "below"])
def test_quotes_and_completions_beside_the_box_stop_nothing(daemon, side):
    tab = restless.start(daemon, side)
    for text in ("steps\n1. Yes\n2. No", "Proceed?\n❯ 1. Yes\n  2. No", "why @own?"):
        assert reply(daemon, tab, text) == f"re: {text}"
    assert send(daemon, tab, "/cost") == (0, "0")


def test_a_turn_with_no_prompt_hook_is_not_the_first_prompts(daemon):
    tab = restless.start(daemon)
    session_id = daemon.tab(tab)["ownership"]["session_id"]
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(daemon.refusal, "tab.prompt", tab_id=tab, text="@late", start_seconds=2)
        daemon.wait_text(tab, "[ Allow ]")
        daemon.hook(tab, "PermissionRequest", session_id=session_id)
        assert sent.result() == "stalled"


def test_a_dialog_in_place_of_the_box_holds_the_rest_of_a_paste(daemon):
    tab = restless.start(daemon, "above")
    text = "@buttons\n" + "y\n" * 100 + "last"
    assert daemon.refusal("tab.prompt", tab_id=tab, text=text, start_seconds=1) == "stalled"
    # A busy machine may let a line in before the dialog is drawn.
    assert logged(daemon, "at the dialog").count(("at the dialog", "y")) < 3
    assert not logged(daemon, "answered")


def test_enter_is_not_repeated_once_the_cursor_has_left_our_text(daemon):
    tab = restless.start(daemon)
    assert daemon.refusal("tab.prompt", tab_id=tab, text="@late", start_seconds=1.5) == "stalled"
    assert logged(daemon, "dialog") and not logged(daemon, "answered")


def open_menu(daemon, tab):
    os.kill(scripted.pid_of(daemon, tab), signal.SIGUSR2)
    daemon.wait_text(tab, "❯ 1. Yes")


@pytest.mark.parametrize("key", [CTRL_U, "\x03", "\x7f" * 4, "\r"])
def test_a_key_that_a_dialog_takes_erases_no_draft(daemon, key):
    tab = restless.start(daemon)
    reply(daemon, tab, "an earlier prompt had the same options\n1. Yes\n2. No")
    daemon.type(tab, "mine")
    daemon.wait_text(tab, "you: mine")
    open_menu(daemon, tab)
    daemon.type(tab, key)
    close_dialog(daemon, tab)
    assert refusal(daemon, tab) == "draft"


def test_an_earlier_prompt_with_the_same_options_hides_no_dialog(daemon):
    tab = restless.start(daemon)
    reply(daemon, tab, "choose\n1. Yes\n2. No")
    open_menu(daemon, tab)
    assert refusal(daemon, tab) == "blocked"
    assert not logged(daemon, "at the dialog")


@pytest.mark.parametrize("ending", [" shall I (y/n)", "\n1. Yes\n2. No"])
@pytest.mark.parametrize("eraser", [CTRL_U, "\x7f" * 30])
def test_an_erased_question_that_is_still_drawn_takes_no_keys(daemon, ending, eraser):
    tab = restless.start(daemon)
    daemon.type(tab, f"@long{ending}")
    wait_for(lambda: logged(daemon, "asleep"))
    daemon.wait_text(tab, ending[-5:])
    for key in (eraser, "\x1b[5~", "mine"):
        daemon.type(tab, key)
    os.kill(scripted.pid_of(daemon, tab), signal.SIGHUP)
    daemon.wait_text(tab, "you: mine")
    assert refusal(daemon, tab) == "draft"
    assert not logged(daemon, "glued")
