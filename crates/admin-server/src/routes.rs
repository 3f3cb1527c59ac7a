//! The routes, their OpenAPI document, and the middleware that they share.

use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::middleware::{Next, from_fn_with_state, map_response};
use axum::{Json, Router, response::Response, routing::get};
use tokio::{sync::Semaphore, time::timeout};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::error::{self, ApiError, Code, Result};
use crate::{LARGEST_BODY, Server, acls, browse, groups, topics};

const DEADLINE: Duration = Duration::from_secs(30);
const LONGEST_QUEUEING: Duration = Duration::from_secs(5);

static UNDER_WAY: Semaphore = Semaphore::const_new(16);

#[derive(utoipa::OpenApi)]
#[openapi(info(title = "Quorate admin server"), components(schemas(ApiError)), security(("token" = [])))]
struct Document;

pub fn router(server: Server) -> Router {
    let api = OpenApiRouter::new()
        .routes(routes!(topics::list_topics, topics::create_topic))
        .routes(routes!(topics::describe_topic, topics::change_topic, topics::delete_topic))
        .routes(routes!(browse::browse_records))
        .routes(routes!(groups::list_groups))
        .routes(routes!(groups::describe_group, groups::delete_group))
        .routes(routes!(groups::reset_offsets))
        .routes(routes!(acls::list_acls));
    let (router, mut document) =
        OpenApiRouter::with_openapi(<Document as utoipa::OpenApi>::openapi()).nest("/api/v1", api).split_for_parts();
    add_what_all_share(&mut document);
    router
        .route("/api/v1/openapi.json", get(Json(document)))
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .layer(map_response(error::as_json))
        .layer(from_fn_with_state(server.clone(), admit))
        .with_state(server)
}

async fn admit(State(server): State<Server>, request: Request, next: Next) -> Result<Response> {
    let (method, uri) = (request.method().clone(), request.uri().clone());
    server.tokens.authorize(&method, request.headers())?;
    let permit = (timeout(LONGEST_QUEUEING, UNDER_WAY.acquire()).await)
        .map_err(|_| Code::Busy.with("too many requests are under way; try again later"))?;
    let is_change = !method.is_safe();
    let work = async move {
        if is_change {
            tracing::info!(%method, path = uri.path(), "begun");
        }
        let response = timeout(DEADLINE, next.run(request)).await.map_err(|_| error::timed_out());
        let status = response.as_ref().map_or(504, |response| response.status().as_u16());
        if is_change || status >= 500 {
            tracing::info!(%method, path = uri.path(), status);
        }
        drop(permit);
        response
    };
    // A client that hangs up ends this future, which must not leave a change half done, or out of the log.
    match is_change {
        true => tokio::spawn(work)
            .await
            .map_err(|_| Code::Internal.with("the request failed; the admin server's log says why"))?,
        false => work.await,
    }
}

fn add_what_all_share(document: &mut utoipa::openapi::OpenApi) {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    let failure = ResponseBuilder::new()
        .description("A failure")
        .content("application/json", Content::new(Some(Ref::from_schema_name("ApiError"))))
        .build();
    for path in document.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.patch, &mut path.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), failure.clone().into());
        }
    }
}
