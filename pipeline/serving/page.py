"""The Gradio page. All that it shows of a file or a model goes into text boxes, as text."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI

from ..captioning.captioner import Caption, Unreadable
from ..reporting.thumbnails import thumbnail

DOUBT = "The training text has little like this picture."


def mount_page(
    app: FastAPI,
    caption: Callable[[Path, str], Caption | Unreadable],
    languages: list[str],
    megabytes: int,
) -> None:
    def answer(path: str | None, lang: str) -> list[Any]:
        if path is None:
            return [_shown(None)] * 6
        result = caption(Path(path), lang)
        if isinstance(result, Unreadable):
            return [_shown(f"{Path(path).name}: {result.error}"), *[_shown(None)] * 5]
        confidence = None if result.confidence is None else f"{result.confidence:.2f}"
        values = (
            None,
            thumbnail(Path(path), 480),
            result.caption,
            ", ".join(result.concepts),
            f"{confidence}. {DOUBT}" if result.doubtful else confidence,
            "\n".join(result.nearest),
        )
        return [*map(_shown, values)]

    with gr.Blocks(title="multicap", analytics_enabled=False, delete_cache=(600, 3600)) as page:
        gr.Markdown("# multicap\nCaptions can be wrong, and state what a picture does not show.")
        with gr.Row():
            with gr.Column():
                upload = gr.File(label=f"A picture or a video, up to {megabytes} MB", height=150)
                preview = gr.Image(show_label=False, interactive=False, visible=False, buttons=[])
            with gr.Column():
                lang = gr.Radio(languages, value=languages[0], label="Language")
                labels = "Error", "Caption", "Concepts", "Confidence", "Nearest sentences"
                error, *found = (gr.Textbox(label=label, visible=False) for label in labels)
        gr.on(
            [upload.change, lang.change],
            answer,
            [upload, lang],
            [error, preview, *found],
            api_name="caption",
            trigger_mode="always_last",
        )
    _refuse_addresses(upload)
    gr.mount_gradio_app(
        app,
        page,
        "/",
        max_file_size=megabytes * 1024**2,
        theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
        footer_links=[],
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        mcp_server=False,
    )


def _shown(value: Any) -> Any:
    """An empty box is hidden: a model may have no concepts, or no nearest sentences."""
    return gr.update(value=value or None, visible=bool(value))


def _refuse_addresses(upload: Any) -> None:
    """Given an address in place of a file, Gradio would download it, whatever its size."""
    keep = upload.async_move_resource_to_block_cache

    async def keep_file(path: str) -> str:
        if not Path(path).is_file():
            raise gr.Error("Upload the file itself, not its address.", print_exception=False)
        return await keep(path)

    upload.async_move_resource_to_block_cache = keep_file
