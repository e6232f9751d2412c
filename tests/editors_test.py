"""Holds the editors' grammars to the language."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent.parent
VIM = (SOURCE / "editors/vim/syntax/etforge.vim").read_text()
EXTENSION = SOURCE / "editors/vscode"
MANIFEST = json.loads((EXTENSION / "package.json").read_text())["contributes"]
GRAMMAR = json.loads((EXTENSION / MANIFEST["grammars"][0]["path"]).read_text())


def code_of(*files):
    return "".join((SOURCE / "generator" / file).read_text() for file in files)


def table(name, file):
    return set(re.findall(r'"(\w+)"', re.search(name + r" =[^;]*;", code_of(file))[0]))


def vim_words(group):
    """The words of a group's keyword lines, and the first choice of words in each match."""
    words = set()
    for kind, rest in re.findall(rf"^syntax (keyword|match) etforge{group} (.*)", VIM, re.M):
        choice = rest if kind == "keyword" else re.search(r"\\%\((\w[\w\\|]*)\\\)", rest)[1]
        words |= set(re.findall(r"\w+", choice))
    return words


def textmate_words(name):
    rule = GRAMMAR["repository"][name]
    choices = [re.search(r"\(\?:([\w|]+)\)", r["match"])[1] for r in rule.get("patterns", [rule])]
    return set("|".join(choices).split("|"))


def test_keywords_are_those_of_the_parser():
    reserved = table("kReserved", "syntax/parser.cc")
    parser = code_of("syntax/parser.cc", "syntax/parse_expression.cc")
    contextual = set(re.findall(r'(?:accept|is_at|expect)\("(\w+)"', parser)) - reserved
    assert "while" in contextual
    assert vim_words("Keyword") == textmate_words("keyword") == reserved - {"true", "false"}
    assert vim_words("Contextual") == textmate_words("contextual") == contextual


def test_constants_and_values_are_the_built_in_ones():
    constants = set(re.findall(r'name == "(\w+)"', code_of("builtins/builtin_table.cc")))
    assert vim_words("Constant") == textmate_words("constant") == constants | {"true", "false"}
    listed = json.loads(subprocess.check_output(["etforge", "list", "builtins", "--json"]))
    values = {each["name"] for each in listed["builtins"] if each["kind"] == "value"}
    assert vim_words("Value") == textmate_words("value") == values


def test_the_words_that_are_no_units_are_those_of_the_lexer():
    assert vim_words("Unit") == textmate_words("number") == table("kMayFollow", "syntax/lexer.cc")


def test_the_extension_has_the_files_that_it_names():
    assert GRAMMAR["scopeName"] == MANIFEST["grammars"][0]["scopeName"]
    configuration = json.loads((EXTENSION / MANIFEST["languages"][0]["configuration"]).read_text())
    assert configuration["comments"] == {"lineComment": "#"}


# A line, a piece of it, and the group of that piece's first character.
SAMPLES = [
    ("mesh tp = 8, dp = auto", "mesh", "Keyword"),
    ("mesh tp = 8, dp = auto", "auto", "Contextual"),
    ("dim hidden = 4096", "dim", "Contextual"),
    ("for dim in xs { }", "dim", ""),
    ("let x = 50 GB/s", "/s", "Unit"),
    ("let x = [1 for i in 0..n]", "for", "Keyword"),
    ("let x = 0..rank", "rank", "Value"),
    ("let x = tp.next.rank", "rank", "Field"),
    ("let x = tp8", "8", ""),
    ('compute("a#{l + 1}")', "compute", "Call"),
    ('compute("a#{l + 1}")', "#", "String"),
    ('compute("a#{l + 1}")', "1", "Number"),
    ('print("{{ if }}")', "if", "String"),
    ('print("{if a { "x" } else { 2 }} z")', "else", "Keyword"),
    ('print("{if a { "x" } else { 2 }} z")', "z", "String"),
    ("while x { break } # if it's so", "break", "Contextual"),
    ("while x { break } # if it's so", "if", "Comment"),
]


@pytest.mark.skipif(not shutil.which("vim"), reason="needs vim")
def test_vim_detects_and_highlights_a_workload(tmp_path):
    (tmp_path / "a.workload").write_text("".join(line + "\n" for line, _, _ in SAMPLES))
    places = [[i + 1, line.index(piece) + 1] for i, (line, piece, _) in enumerate(SAMPLES)]
    groups = f"map({places}, 'synIDattr(synID(v:val[0], v:val[1], 1), \"name\")')"
    setup = f"set runtimepath^={SOURCE}/editors/vim | syntax on"
    command = ["vim", "-N", "-u", "NONE", "-i", "NONE", "-es", "--cmd", setup, "a.workload"]
    command += ["-c", f"call writefile({groups}, 'groups')", "-c", "quit"]
    subprocess.run(command, cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
    found = (tmp_path / "groups").read_text().replace("etforge", "").splitlines()
    assert found == [group for _, _, group in SAMPLES]
