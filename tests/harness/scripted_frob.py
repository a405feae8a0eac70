"""An agent with no hooks, which prints line by line. A prompt's first word picks what it does."""

import sys


def turn(prompt):
    match prompt.split()[0]:
        case "quick":
            return "quick reply"
        case "ask":
            print("Working (esc to stop)")
            answer = input("Run this? rm -rf build\n[y] yes [n] no\n")
            return f"answered {answer}"
        case "fail":
            return "Error: the model is down"
        case "odd":
            print("Working (esc to stop)")
            input()
            input("\x1b[2J\x1b[HSome screen that no rule knows\n")
        case _:
            print("Working (esc to stop)")
            input()
    return f"reply to {prompt}"


if "--untrusted" in sys.argv:
    input("Trust this folder?\n[enter] go on\n")
while True:
    if prompt := input("frob> ").strip():
        print(turn(prompt))
