"""Draw the app's icons: `python -m docs.icons`. One list of shapes gives the SVG and the PNGs."""

import re
from pathlib import Path

from PIL import Image, ImageDraw

ICONS = Path(__file__).parents[1] / "roostd/web/static/icons"
NIGHT, CREAM, AMBER, RUST, BRANCH = "#1d2433", "#fbf1dc", "#f5a742", "#d9702e", "#8794ad"
SIDE, CORNER, OVERSAMPLE, CURVE_STEPS = 100, 22, 4, 24
# Paths of M, L and C alone, on a square of SIDE.
SHAPES = [
    (BRANCH, "M35 77 L76 77 C78.7 77 78.7 81 76 81 L35 81 C32.3 81 32.3 77 35 77"),
    (AMBER, "M50 66 L52.6 66 L52.6 77 L50 77"),
    (AMBER, "M57.5 64 L60.1 64 L60.1 77 L57.5 77"),
    (AMBER, "M73 28 L85 33 L73 37.5"),
    (
        CREAM,
        "M62 19 C70 19 75 25 75 33 C75 37 76 41 76 46 C76 60 66 69 53 69 C47 69 42 68 38 66 "
        "L20 75 C17 76.5 14 72.5 16.5 70 L42 42 C46 37.5 47.5 35 48.5 31 C50 24 55 19 62 19",
    ),
    (RUST, "M53 39 C60 37 65 43 63 50 C60 60 46 63 31 62 C39 53 46 41 53 39"),
    (NIGHT, "M63.6 30 C63.6 26.8 68.4 26.8 68.4 30 C68.4 33.2 63.6 33.2 63.6 30"),
]


def outline(path):
    points = []
    for command, text in re.findall(r"([MLC])([^MLC]+)", path):
        numbers = [float(it) for it in text.split()]
        given = [complex(x, y) for x, y in zip(numbers[::2], numbers[1::2], strict=True)]
        if command == "C":
            a, (b, c, d) = points[-1], given
            steps = [step / CURVE_STEPS for step in range(1, CURVE_STEPS + 1)]
            given = [
                a * (1 - t) ** 3 + 3 * b * t * (1 - t) ** 2 + 3 * c * t**2 * (1 - t) + d * t**3
                for t in steps
            ]
        points += given
    return points


def draw(name, size, *, corner=0, scale=1.0, stencil=False):
    """A stencil has only a shape, which Android tints for its status bar."""
    side = size * OVERSAMPLE
    image = Image.new("RGBA", (side, side))
    canvas = ImageDraw.Draw(image)
    if not stencil:
        canvas.rounded_rectangle((0, 0, side, side), corner * side / SIDE, NIGHT)
    middle = complex(0.5, 0.5)
    for colour, path in SHAPES:
        if stencil:
            colour = "#0000" if colour in (NIGHT, RUST) else "#fff"
        points = [((it / SIDE - middle) * scale + middle) * side for it in outline(path)]
        canvas.polygon([(it.real, it.imag) for it in points], colour)
    image.reduce(OVERSAMPLE).quantize(64).save(ICONS / name, optimize=True)


def main():
    paths = "".join(f'<path fill="{colour}" d="{path}Z"/>\n' for colour, path in SHAPES)
    (ICONS / "icon.svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {SIDE} {SIDE}">\n'
        f'<title>roost</title>\n<rect width="{SIDE}" height="{SIDE}" rx="{CORNER}" '
        f'fill="{NIGHT}"/>\n{paths}</svg>\n'
    )
    draw("icon-192.png", 192, corner=CORNER)
    draw("icon-512.png", 512, corner=CORNER)
    # A launcher may cut away all but a circle of 80%.
    draw("maskable-512.png", 512, scale=0.82)
    draw("apple-touch-icon.png", 180)
    draw("badge-96.png", 96, scale=1.3, stencil=True)


if __name__ == "__main__":
    main()
