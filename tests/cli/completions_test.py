"""Types into real shells, presses Tab, and looks at what they make of the line."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest

# Ctrl-T prints the line between marks, and clears it.
BASH = r"""
source ./script
show() { printf '<<%s>>\n' "$READLINE_LINE"; READLINE_LINE=; }
bind -x '"\C-t": show'
"""
ZSH = r"""
show() { print -r -- "<<$BUFFER>>"; BUFFER=; }
zle -N show; bindkey -e; bindkey '^T' show
autoload -U compinit
"""
SETUPS = {
    "bash": (["bash", "--norc", "--noprofile", "-i"], BASH),
    "zsh": (["zsh", "-f", "-i"], ZSH + "compinit -D -u; source ./script"),
    "zsh-fpath": (["zsh", "-f", "-i"], ZSH + "cp script _etforge; fpath+=($PWD); compinit -D -u"),
}

# What is typed before Tab, and what Tab adds to it.
CASES = [
    ("etforge sim", "ulate "),
    ("etforge --ver", "sion "),
    ("etforge help cal", "ibrate "),
    ("etforge completions z", "sh "),
    ("etforge list lib/oper", "ators "),
    ("etforge list built", "ins "),
    ("etforge verify gpt3_", "1f1b "),
    ("etforge verify --strict examples/mega", "tron_tp8 "),
    ("etforge verify min", "e.workload "),
    ("etforge verify gpt2 --no_f", "old "),
    ("etforge verify gpt2 --congest", ""),
    ("etforge simulate gpt2 --congest", "ion_aware "),
    ("etforge simulate gpt2 --system dgx-a1", "00 "),
    ("etforge simulate gpt2 --system=dgx-a1", "00 "),
    ("etforge simulate gpt2 --engine astra-m", "odel "),
    ("etforge simulate gpt2 --expand bru", "ck "),
    ("etforge simulate gpt2 --num_npus min", ""),
    ("etforge simulate --set a=1 --num_npus 8 mine.workload --set wid", "th="),
    ("etforge simulate gpt2 --set layers=min", ""),
    ("etforge sweep gpt2 --vary micro_b", "atch="),
    ("etforge generate gpt2 -o mi", "ddle/"),
    ("etforge prove halv", "ing_doubling "),
]


def etforge(*words):
    return subprocess.check_output(["etforge", *words], text=True)


def read_until(terminal, pattern):
    seen = ""
    while not (match := re.search(pattern, seen)):
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096).decode(errors="replace")
    return match


@pytest.mark.parametrize("setup", SETUPS)
def test_tab_completes(setup, tmp_path):
    command, startup = SETUPS[setup]
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    (tmp_path / "script").write_text(etforge("completions", command[0]))
    (tmp_path / "startup").write_text(startup + "\necho ready\n")
    (tmp_path / "mine.workload").write_text("param width = 4\n")
    (tmp_path / "middle").mkdir()
    terminal, other_end = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "dumb"}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], other_end)
    shell = subprocess.Popen(
        command, cwd=tmp_path, env=environment, start_new_session=True, **streams
    )
    try:
        os.write(terminal, b"PS1='go''> '; source ./startup\n")
        read_until(terminal, r"(?s)ready.*go> ")
        lines = []
        for typed, _ in CASES:
            # The dot keeps zsh from taking back the slash or space that it has added.
            os.write(terminal, typed.encode() + b"\t.\x14")
            lines.append(read_until(terminal, r"<<(.*)\.>>")[1])
        assert lines == [typed + added for typed, added in CASES]
    finally:
        shell.kill()
        shell.wait()
        os.close(terminal)
        os.close(other_end)


def bash_offers(*words):
    script = etforge("completions", "bash")
    script += 'COMP_WORDS=(etforge "$@"); COMP_CWORD=$#; _etforge; echo "${COMPREPLY[@]}"'
    done = subprocess.check_output(["bash", "-s", "--", *words], input=script, text=True)
    return done.split()


def test_every_command_and_flag_of_the_help_is_offered():
    commands = re.findall(r"^  (\w+)  ", etforge("help"), re.M)
    assert "verify" in commands
    assert bash_offers("help", "") == commands
    for command in commands:
        options = etforge(command, "--help").split("Options:")[1]
        flags = re.findall(r"^  (?:-\w, )?(--\w+)", options, re.M)
        assert bash_offers(command, "--") == flags


@pytest.mark.parametrize(
    ("command", "flag", "start"),
    [("serve", "--router", ""), ("explain", "--by", ""), ("simulate", "--placement", "pack")],
)
def test_the_words_of_a_flag_are_those_of_its_help(command, flag, start):
    line = re.search(rf"^  {flag} .*", etforge(command, "--help"), re.M)[0]
    offered = bash_offers(command, flag, start)
    assert offered
    assert set(offered) <= set(re.findall(r"[\w-]+", line))
