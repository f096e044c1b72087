from stokestui.base.finding import find_files
from stokestui.workspace.edit.proposals import in_folder


def test_each_frame_dataset_and_product_is_one_proposal(tmp_path):
    names = [f"hmi.S_720s.{t}_TAI.{s}{i}.fits" for t in "12" for s in "IQUV" for i in range(6)]
    names += [f"hmi.B_720s.1_TAI.{segment}.fits" for segment in ("field", "azimuth", "disambig")]
    names += ["visp/a.asdf", "visp/a_metadata.asdf", "visp/1.fits", "a.fcube", "a_sp.fcube", "b.h5"]
    (tmp_path / "visp").mkdir()
    for name in names:
        (tmp_path / name).touch()
    found = {
        proposal.name: (proposal.section, len(find_files(proposal.settings["path"], tmp_path)))
        for proposal in in_folder(tmp_path, None)
    }
    assert found == {
        **dict.fromkeys(("hmi_S_720s_1", "hmi_S_720s_2"), ("observations", 24)),
        **dict.fromkeys(("visp", "a", "b"), ("observations", 1)),
        "hmi_B_720s_1": ("results", 1),
    }
