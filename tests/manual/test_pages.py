from manual import ROOT, generate


def test_generated_text_is_current():
    stale = [
        str(path.relative_to(ROOT))
        for path, text in generate().items()
        if path.read_text(encoding="utf-8") != text
    ]
    assert not stale, "run `make docs`"
