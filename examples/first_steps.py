"""Classify a tumour by its six nearest neighbours, then irises that the model has not seen."""

from sklearn.datasets import load_iris

from nearkin import GridSearchCV, KNeighborsClassifier, train_validation_test_split

tumours = [  # size, time
    [3.393533211, 2.331273381],
    [3.110073483, 1.781539638],
    [1.343853454, 3.368312451],
    [3.582294121, 4.679917921],
    [2.280362211, 2.866990212],
    [7.423436752, 4.685324231],
    [5.745231231, 3.532131321],
    [9.172112222, 2.511113104],
    [7.927841231, 3.421455345],
    [7.939831414, 0.791631213],
]
model = KNeighborsClassifier(n_neighbors=6).fit(tumours, ["benign"] * 5 + ["malignant"] * 5)
print(model.explain([[8.90933607318, 3.365731514]])[0])

X, y = load_iris(return_X_y=True)
X_train, _, X_test, y_train, _, y_test = train_validation_test_split(
    X, y, sizes=(0.8, 0, 0.2), random_state=0
)
search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": range(1, 31)}).fit(X_train, y_train)
print(
    f"\nIris: cross-validation chose k={search.best_params_['n_neighbors']}, which classifies "
    f"{search.score(X_test, y_test):.1%} of {len(y_test)} unseen flowers correctly.\n"
)
