"""The presentation that slides are added to: the user's template, or a 16:9 one in the chart theme."""

import io
import zipfile
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from lxml import etree
from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.enum.text import MSO_ANCHOR
from pptx.exc import PythonPptxError
from pptx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from pptx.util import Pt

from chartchat.chart import fonts
from chartchat.chart.export.slide import HEIGHT, WIDTH
from chartchat.chart.export.slide_shapes import TextStyle, add_text, clean_text, convert_color, convert_to_emu
from chartchat.chart.scene import Box
from chartchat.chart.theme import Theme
from chartchat.errors import RenderError

MAX_TEMPLATE_BYTES = 500_000_000  # uncompressed

_MARGIN = 40  # points
_TITLE_BOX = Box(_MARGIN, 18, WIDTH - _MARGIN, 84)
_TITLE_SIZE = 26
_TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE)
_FOOTERS = (PP_PLACEHOLDER.DATE, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.SLIDE_NUMBER)
_CONTENTS = (PP_PLACEHOLDER.CHART, PP_PLACEHOLDER.OBJECT)
_DRAWINGML = "{http://schemas.openxmlformats.org/drawingml/2006/main}"


@dataclass(frozen=True)
class DeckTemplate:
    presentation: Any
    is_built_in: bool

    @classmethod
    def from_file(cls, path: Path) -> DeckTemplate:
        """Open the .pptx or .potx file `path`, keeping its masters, layouts and size but not its slides."""
        try:
            presentation: Any = Presentation(_read_as_presentation(path))
            slide_ids = presentation.element.get_or_add_sldIdLst()
            for slide_id in list(slide_ids):
                presentation.part.drop_rel(slide_id.rId)
                slide_ids.remove(slide_id)
            # Sections and custom shows refer to the removed slides.
            for element in presentation.element.xpath("p:custShowLst | p:extLst/p:ext[*[local-name()='sectionLst']]"):
                element.getparent().remove(element)
        except OSError as error:
            raise RenderError(f"Cannot read the template {path}: {error.strerror}.") from error
        except (zipfile.BadZipFile, PythonPptxError, etree.LxmlError, LookupError, ValueError, RuntimeError) as error:
            raise RenderError(f"{path} is not a PowerPoint file. Save the template as .pptx or .potx.") from error
        template = cls(presentation, is_built_in=False)
        if not template._list_layouts():
            raise RenderError(f"The template {path} has no slide layout. Add one with a title.")
        return template

    @classmethod
    def from_theme(cls, theme: Theme) -> DeckTemplate:
        """Return python-pptx's default 4:3 presentation, widened and restyled with `theme`."""
        presentation: Any = Presentation()
        factor, master = Pt(WIDTH) / presentation.slide_width, presentation.slide_master
        presentation.slide_width, presentation.slide_height = Pt(WIDTH), Pt(HEIGHT)
        presentation.element.sldSz.attrib.pop("type", None)
        for owner in (master, *master.slide_layouts):
            for transform in owner.element.xpath(".//p:sp/p:spPr/a:xfrm"):
                transform.x, transform.cx = round(transform.x * factor), round(transform.cx * factor)
        title, body = (master.placeholders.get(kind) for kind in (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.BODY))
        title.left, title.top, title.width, title.height = convert_to_emu(_TITLE_BOX)
        title.text_frame.vertical_anchor, title.text_frame.margin_left = MSO_ANCHOR.BOTTOM, 0
        content_box = Box(_MARGIN, _TITLE_BOX.bottom + 2, WIDTH - _MARGIN, HEIGHT - 20)
        body.left, body.top, body.width, body.height = convert_to_emu(content_box)
        (title_style,) = master.element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr")
        title_style.set("algn", "l")
        title_style.find(f"{_DRAWINGML}defRPr").attrib.update({"sz": str(100 * _TITLE_SIZE), "b": "1"})
        _apply_theme(master.part.part_related_by(RELATIONSHIP_TYPE.THEME), theme)
        properties = presentation.core_properties
        properties.author = properties.last_modified_by = properties.comments = ""
        properties.created = properties.modified = datetime.now(UTC)
        return cls(presentation, is_built_in=True)

    def add_title_slide(self, title: str, subtitle: str) -> None:
        layouts = self._list_layouts()
        layout = max(
            layouts, key=lambda item: (_has_type(item, PP_PLACEHOLDER.CENTER_TITLE), _has_type(item, *_TITLES))
        )
        slide = self.presentation.slides.add_slide(layout)
        self._set_title(slide, title)
        for shape in _get_body_placeholders(slide):
            if subtitle and shape.has_text_frame:
                shape.text, subtitle = clean_text(subtitle), ""
            else:
                shape.element.getparent().remove(shape.element)
        if self.is_built_in:
            _restyle_title_slide(slide)

    def add_content_slide(self, title: str, theme: Theme | None = None) -> tuple[Any, Box]:
        """Add a slide and return it with its free area, in points. `theme` overrides its background and title color."""
        layout = max(self._list_layouts(), key=_rank_layout)
        slide = self.presentation.slides.add_slide(layout)
        title_bottom = self._set_title(slide, title)
        width, height = self.presentation.slide_width.pt, self.presentation.slide_height.pt
        top = title_bottom + 6 if title_bottom < height / 2 else height * 0.06
        area = Box(width * 0.05, top, width * 0.95, height * 0.9)
        bodies = _get_body_placeholders(slide)
        if len(bodies) == 1 and bodies[0].width and bodies[0].height > Pt(height / 3):
            area = _get_box(bodies[0])
        for shape in bodies:
            shape.element.getparent().remove(shape.element)
        for shape in () if self.is_built_in else layout.placeholders:  # python-pptx does not copy these
            if shape.placeholder_format.type in _FOOTERS[1:]:
                footer = deepcopy(shape.element)
                footer.nvSpPr.cNvPr.set("id", str(slide.shapes.element.max_shape_id + 1))
                slide.shapes.element.insert_element_before(footer, "p:extLst")
        if theme:
            slide.background.fill.solid()
            slide.background.fill.fore_color.rgb = convert_color(theme.background)
            for run in (run for paragraph in slide.shapes.title.text_frame.paragraphs for run in paragraph.runs):
                run.font.color.rgb = convert_color(theme.text_color)
        return slide, area

    def _list_layouts(self) -> list[Any]:
        return [layout for master in self.presentation.slide_masters for layout in master.slide_layouts]

    def _set_title(self, slide: Any, title: str) -> float:
        """Write `title` to the title placeholder, or to a text box if there is none. Return its bottom in points."""
        shape = next((item for item in slide.placeholders if item.placeholder_format.type in _TITLES), None)
        if shape is None or shape.height is None:
            box = Box(_MARGIN, _TITLE_BOX.top, self.presentation.slide_width.pt - _MARGIN, _TITLE_BOX.bottom)
            add_text(slide, [title], box, TextStyle(_TITLE_SIZE, is_bold=True), MSO_ANCHOR.BOTTOM)
            return box.bottom
        shape.text, box = clean_text(title), _get_box(shape)
        # PowerPoint shrinks a title that overflows only when it is edited.
        two_line_size = 1.75 * box.width / max(1, fonts.measure_text_width(title, 1, bold=True))
        if two_line_size < _TITLE_SIZE:
            for run in (run for paragraph in shape.text_frame.paragraphs for run in paragraph.runs):
                run.font.size = Pt(max(12, int(two_line_size)))
        return box.bottom


def _read_as_presentation(path: Path) -> io.BytesIO:
    """Return the package at `path`, with the content type of a .potx changed to the one that python-pptx opens."""
    output = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(output, "w") as target:
        if sum(entry.file_size for entry in source.infolist()) > MAX_TEMPLATE_BYTES:
            raise RenderError(
                f"The template {path} is over {MAX_TEMPLATE_BYTES // 10**6} MB. Remove its slides and media."
            )
        for name in source.namelist():
            content = source.read(name)
            if name == "[Content_Types].xml":
                content = content.replace(
                    CONTENT_TYPE.PML_TEMPLATE_MAIN.encode(), CONTENT_TYPE.PML_PRESENTATION_MAIN.encode()
                )
            target.writestr(name, content)
    return output


def _apply_theme(part: Any, theme: Theme) -> None:
    """Write the colors and fonts of `theme` to the Office theme `part`, so that added shapes and charts match."""
    root = etree.fromstring(part.blob)
    slots = {"dk1": theme.text_color, "lt1": theme.background, "dk2": theme.secondary_text_color, "lt2": theme.grid}
    slots |= {f"accent{number}": color for number, color in enumerate(theme.palette[:6], 1)}
    for name, color in slots.items():
        for slot in root.iterfind(f".//{_DRAWINGML}clrScheme/{_DRAWINGML}{name}"):
            slot[:] = [etree.Element(f"{_DRAWINGML}srgbClr", val=str(convert_color(color)))]
    for name, family in (("majorFont", theme.title_font or theme.font), ("minorFont", theme.font)):
        for font in root.iterfind(f".//{_DRAWINGML}{name}/{_DRAWINGML}latin"):
            font.set("typeface", fonts.get_office_font(family))
    part.blob = etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)


def _restyle_title_slide(slide: Any) -> None:
    for shape, box, size in zip(
        slide.placeholders, (Box(80, 140, 880, 290), Box(80, 296, 880, 400)), (40, 18), strict=False
    ):
        shape.left, shape.top, shape.width, shape.height = convert_to_emu(box)
        shape.text_frame.margin_left = 0
        for paragraph in shape.text_frame.paragraphs:
            paragraph.alignment = TextStyle(size).alignment
            for run in paragraph.runs:
                run.font.size = run.font.size or Pt(size)


def _rank_layout(layout: Any) -> tuple[bool, bool, int]:
    """Return a key that is greatest for a title over one content placeholder, then for a title alone."""
    bodies = _get_body_placeholders(layout)
    has_one_content = len(bodies) == 1 and bodies[0].placeholder_format.type in _CONTENTS
    return _has_type(layout, PP_PLACEHOLDER.TITLE), has_one_content, -len(bodies)


def _has_type(layout: Any, *types: PP_PLACEHOLDER) -> bool:
    return any(shape.placeholder_format.type in types for shape in layout.placeholders)


def _get_body_placeholders(owner: Any) -> list[Any]:
    return [shape for shape in owner.placeholders if shape.placeholder_format.type not in (*_TITLES, *_FOOTERS)]


def _get_box(shape: Any) -> Box:
    left, top, width, height = (value / Pt(1) for value in (shape.left, shape.top, shape.width, shape.height))
    return Box(left, top, left + width, top + height)
