"""A LlamaIndex node parser. It needs the `llama-index` extra."""

import os
from collections.abc import Sequence
from typing import Any

from llama_index.core.bridge.pydantic import PrivateAttr
from llama_index.core.node_parser import NodeParser
from llama_index.core.node_parser.node_utils import build_nodes_from_splits
from llama_index.core.schema import BaseNode, MetadataMode

import seg_jax
from seg_jax.segmenting.options import Options


class SegJaxNodeParser(NodeParser):
    """Cuts at changes of topic. The nodes are the segments, less any that is only white space.

    The limits count a node's text, and not its metadata.

    Args:
        model: A run's model folder, or None for the shipped model.
        trust_code: As for `seg_jax.load`. It is not among the settings that `to_dict` stores.
        **settings: The options of `Segmenter.segment`, such as `max_chars`, and NodeParser's own.
    """

    # As fields, since a pipeline tells its cached results apart by them.
    model: str | None = None
    options: dict[str, Any]
    _segmenter: Any = PrivateAttr()

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        trust_code: bool = False,
        **settings: Any,
    ) -> None:
        not_fields = [name for name in settings if name not in type(self).model_fields]
        # `from_dict` passes them as the field.
        options = settings.pop("options", {}) | {name: settings.pop(name) for name in not_fields}
        Options(**options)
        settings |= {"model": None if model is None else os.fspath(model), "options": options}
        super().__init__(**settings)
        self._segmenter = seg_jax.load(model, trust_code=trust_code)

    @classmethod
    def class_name(cls) -> str:
        return "SegJaxNodeParser"

    def _parse_nodes(
        self, nodes: Sequence[BaseNode], show_progress: bool = False, **kwargs: Any
    ) -> list[BaseNode]:
        texts = [node.get_content(MetadataMode.NONE) for node in nodes]
        by_text = self._segmenter.segment_many(texts, **self.options)
        parsed: list[BaseNode] = []
        for node, segments in zip(nodes, by_text, strict=True):
            kept = [segment for segment in segments if segment.text.strip()]
            parts = build_nodes_from_splits([s.text for s in kept], node, id_func=self.id_func)
            offset = getattr(node, "start_char_idx", None) or 0
            for part, segment in zip(parts, kept, strict=True):
                part.start_char_idx, part.end_char_idx = (
                    offset + segment.start,
                    offset + segment.end,
                )
                if segment.topic and "topic" not in node.metadata:
                    part.metadata["topic"] = segment.topic
            parsed += parts
        return parsed

    def _postprocess_parsed_nodes(self, nodes: list[Any], parent_doc_map: Any) -> list[BaseNode]:
        """LlamaIndex searches for each node's text, and can find an earlier copy of it."""
        offsets = [(node.start_char_idx, node.end_char_idx) for node in nodes]
        super()._postprocess_parsed_nodes(nodes, parent_doc_map)  # It changes them in place.
        for node, (start, end) in zip(nodes, offsets, strict=True):
            node.start_char_idx, node.end_char_idx = start, end
        return nodes
