"""A LangChain text splitter. It needs the `langchain` extra."""

import copy
import os
from typing import Any

from langchain_core.documents import Document
from langchain_text_splitters import TextSplitter

import seg_jax
from seg_jax.segmenting.options import Options


class SegJaxTextSplitter(TextSplitter):
    """Cuts at changes of topic. The chunks are the segments, less any that is only white space.

    Args:
        model: A run's model folder, or None for the shipped model.
        add_start_index: Whether a chunk's metadata has its offset in its text, as `start_index`.
        trust_code: As for `seg_jax.load`.
        **options: Those of `Segmenter.segment`, such as `max_chars`. LangChain's `chunk_size` is
            taken for `max_chars` or, with its `length_function`, for `max_tokens`.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        add_start_index: bool = True,
        trust_code: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(chunk_overlap=0, add_start_index=add_start_index)
        if options.pop("chunk_overlap", 0):
            raise seg_jax.InputError("Segments never overlap. Leave out chunk_overlap.")
        if "length_function" in options:
            options["tokenizer"] = options.pop("length_function")
        if "chunk_size" in options:
            options["max_tokens" if "tokenizer" in options else "max_chars"] = options.pop(
                "chunk_size"
            )
        Options(**options)
        self._segmenter, self._options = seg_jax.load(model, trust_code=trust_code), options

    def split_text(self, text: str) -> list[str]:
        return [chunk.page_content for chunk in self.create_documents([text])]

    def create_documents(
        self, texts: list[str], metadatas: list[dict[Any, Any]] | None = None
    ) -> list[Document]:
        # LangChain would search for each chunk, and can find an earlier copy of it.
        by_text = self._segmenter.segment_many(texts, **self._options)
        chunks = []
        for segments, given in zip(by_text, metadatas or [{}] * len(texts), strict=True):
            for segment in segments:
                if segment.text.strip():
                    metadata = copy.deepcopy(given)
                    if self._add_start_index:
                        metadata["start_index"] = segment.start
                    if segment.topic:
                        metadata.setdefault("topic", segment.topic)
                    chunks.append(Document(segment.text, metadata=metadata))
        return chunks
