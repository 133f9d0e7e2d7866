"""Naming an LLM in the console, and taking its labels out."""

from tests.worker.chat import Chat, documents


def test_a_new_project_is_labelled_by_an_llm(admin, service):
    rows = [
        f"{one['text']},{label}" for one, label in zip(documents(3), ["sport", "money", "food"], strict=True)
    ]
    rows += [f"{one['text']}," for one in documents(40, first=3)]
    with Chat() as chat:
        admin.open("new")
        admin.upload("asked.csv", "\n".join(["text,category", *rows]))
        admin.sees("d0 ")
        admin.page.get_by_text("Let an LLM label the documents").click()
        admin.fill("Address of the LLM", f"{chat.url}/v1")
        admin.fill("Name of the LLM's model", "small")
        admin.fill("Calls a day", "20")
        admin.fill("Key for the LLM", "sk-hidden")
        admin.press("Create project")
        admin.sees("Its agreement with the LLM is")
    admin.follow("See how it does")
    admin.sees("Agreement with the LLM")

    admin.open("projects/asked/settings")
    admin.sees("20 calls today")
    admin.audit()
    admin.fill("Calls a day", "0")
    admin.press("Save the LLM")
    admin.sees("settings are saved")
    admin.press("Take out its labels", "Take out")
    admin.sees("Labelled by it: 0")
    project = service.client.project("asked")
    assert (project.llm.daily_calls, project.llm_state.has_key, project.documents.labelled) == (0, True, 3)
