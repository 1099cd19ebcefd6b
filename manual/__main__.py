from . import generate

if __name__ == "__main__":
    for path, text in generate().items():
        path.write_text(text, encoding="utf-8")
