/// A client-side `kubectl apply`, which is Argo CD's default, copies the whole object into one annotation.
#[test]
fn each_crd_fits_in_an_annotation() {
    for crd in quorate_api::crds() {
        let size = serde_json::to_string(&crd).unwrap().len();
        assert!(size < 250_000, "{} has {size} bytes", crd.spec.names.kind);
    }
}
