"""A result as the cells of a row."""

from classmark.messages.jobs import Result


def result_cells(result: Result) -> dict[str, str]:
    """Only those that the result has; `status` always."""
    best = result.scores[0] if result.scores else None
    nearest = result.cluster or best
    cells = {
        "status": result.status,
        "labels": "; ".join(result.labels or ()),
        "guess": best["label"] if best else "",
        "cluster": result.cluster["name"] if result.cluster else "",
        "score": f"{nearest['score']:.4f}" if nearest else "",
        "model": str(result.model or ""),
        "error": result.error.message if result.error else "",
        "cluster_id": str(result.cluster["id"]) if result.cluster else "",
        "duplicate_of": result.duplicate_of,
        "final_url": result.final_url,
        "explanation": ", ".join(term["term"] for term in result.explanation or ()),
        "similar": "; ".join(near["id"] for near in result.similar or ()),
        "text": result.text,
    }
    return {name: cell for name, cell in cells.items() if cell}
